#include "report/user_query.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/words.hpp"
#include "profile/hardening.hpp"
#include "report/progress.hpp"
#include "report/schema_help.hpp"

namespace uvmprof::report {
namespace {

constexpr const char* kSeeSchema = "`uvmprof sql --schema` describes every view and column.";

bool among(const char* word, std::initializer_list<const char*> words) {
  return std::ranges::any_of(words, [&](const char* other) { return sqlite3_stricmp(word, other) == 0; });
}

// Statements that write are caught by sqlite3_stmt_readonly. These are the ones that it lets pass.
int authorize(void*, int action, const char* first, const char* second, const char*, const char*) {
  switch (action) {
    case SQLITE_ATTACH:
    case SQLITE_DETACH:
    case SQLITE_TRANSACTION:
    case SQLITE_SAVEPOINT: return SQLITE_DENY;
    case SQLITE_FUNCTION:
      return among(second, {"load_extension", "fts3_tokenizer"}) ? SQLITE_DENY : SQLITE_OK;
    case SQLITE_PRAGMA:
      if (second == nullptr && among(first, {"user_version", "application_id", "page_count", "page_size"}))
        return SQLITE_OK;
      return among(first, {"table_info", "table_xinfo", "table_list", "index_list", "index_info",
                           "foreign_key_list", "function_list", "integrity_check", "quick_check"})
                 ? SQLITE_OK
                 : SQLITE_DENY;
    default: return SQLITE_OK;
  }
}

Error not_read_only() {
  return Error(
      "only queries that read the profile are allowed",
      "Use SELECT, with WITH for intermediate results. To change a profile, open a copy in sqlite3.");
}

Error wrong_sql(std::string_view message, std::string_view sql) {
  if (message.starts_with("not authorized") || message.starts_with("cannot modify") ||
      message.ends_with("may not be modified")) {
    return not_read_only();
  }
  const std::string cause = fmt::format("wrong SQL: {}", message);
  for (const std::string_view typographic : {"\u00a0", "\u202f", "\u2018", "\u2019", "\u201c", "\u201d"}) {
    if (message.find(typographic) == std::string_view::npos) continue;
    return Error(cause, "The query has a non-breaking space or a curly quote. Retype it as a plain one.");
  }
  if (message.starts_with("no such table"))
    return Error(cause, fmt::format("The views are {}.", joined(public_views(), &ViewHelp::name, ", ")));
  if (!message.starts_with("no such column")) {
    return Error(cause, fmt::format("Correct the query, and quote it as one argument. {}", kSeeSchema));
  }
  std::string columns;
  for (const ViewHelp& view : public_views()) {
    if (mentions(sql, view.name))
      columns += fmt::format("{} has {}. ", view.name, joined(view.columns, &ColumnHelp::name, ", "));
  }
  return Error(cause, columns + kSeeSchema);
}

std::vector<store::Statement> prepare_all(const store::Database& database, std::string_view sql) {
  if (sql.find('\0') != std::string_view::npos)
    throw Error("the query is not UTF-8 text", "Save it as UTF-8.");
  std::vector<store::Statement> statements;
  const char* end = sql.data() + sql.size();
  for (const char* rest = sql.data(); rest != end;) {
    sqlite3_stmt* handle = nullptr;
    if (sqlite3_prepare_v2(database.handle(), rest, static_cast<int>(end - rest), &handle, &rest) !=
        SQLITE_OK) {
      throw wrong_sql(sqlite3_errmsg(database.handle()), sql);
    }
    if (handle == nullptr) continue;  // only a comment
    statements.emplace_back(handle);
    if (sqlite3_stmt_readonly(handle) == 0 || sqlite3_column_count(handle) == 0) throw not_read_only();
    if (sqlite3_bind_parameter_count(handle) > 0) {
      throw Error("the query has a parameter with no value", "Write the value in its place.");
    }
  }
  if (statements.empty()) {
    throw Error("the query is empty", "Give one, or pick a ready-made one from `uvmprof sql --list`.");
  }
  return statements;
}

// Most of a slow query's time passes before its first row.
bool step_with_progress(store::Statement& statement) {
  const Progress progress("Running the query");
  return statement.step();
}

}  // namespace

void print_query(const store::Database& database, std::string_view sql, const Terminal& terminal,
                 Format format, Author author) {
  if (author == Author::user) profile::allow_own_queries(database);
  sqlite3_limit(database.handle(), SQLITE_LIMIT_ATTACHED, 0);
  sqlite3_set_authorizer(database.handle(), authorize, nullptr);
  std::vector<store::Statement> statements = prepare_all(database, sql);
  if (statements.size() > 1 && format != Format::table) {
    throw Error("CSV and JSON hold the rows of one statement", "Run each statement on its own.");
  }
  for (store::Statement& statement : statements) {
    if (&statement != statements.data()) terminal.line();
    try {
      const bool on_a_row = step_with_progress(statement);
      const Values values = author == Author::user ? Values::raw : Values::readable;
      print_remaining_rows(statement, on_a_row, terminal, format, values);
    } catch (const Error& error) {
      if (!error.next_step().empty()) throw;
      throw Error(fmt::format("the query failed: {}", error.what()), "Correct the query.");
    }
  }
}

}  // namespace uvmprof::report

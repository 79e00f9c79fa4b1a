#include <fmt/core.h>
#include <unistd.h>

#include "analysis/conclude.hpp"
#include "base/error.hpp"
#include "base/text_file.hpp"
#include "base/words.hpp"
#include "command.hpp"
#include "profile/file.hpp"
#include "profile/merge.hpp"
#include "report/breakdown.hpp"
#include "report/progress.hpp"
#include "report/schema_help.hpp"
#include "report/user_query.hpp"

namespace uvmprof::cli {
namespace {

constexpr size_t kLongestQueryBytes = 1 << 20;

std::string read_query(const std::string& path) {
  const std::string text = path == "-" ? read_text(stdin, "the query", kLongestQueryBytes)
                                       : read_text_file(path, kLongestQueryBytes);
  return replaced(replaced(text, "\r\n", "\n"), "\r", "\n");
}

// The last operand is the query unless it names a file, or looks as if it was meant to.
std::optional<std::string> take_query(std::vector<std::string>& operands) {
  if (operands.size() < 2) return std::nullopt;
  const std::string last = operands.back();
  if (last == ".tables" || last.starts_with(".schema")) {
    throw Error(last + " is a command of the sqlite3 shell, not SQL",
                "`uvmprof sql --schema` describes every view and column.", kUsageError);
  }
  const bool one_word = last.find_first_of(" \t\n(") == std::string::npos;
  const bool file = access(last.c_str(), F_OK) == 0 || (one_word && last.find('.') != std::string::npos);
  const bool query_file = last == "-" || (file && last.ends_with(".sql"));
  if (file && !query_file) return std::nullopt;
  operands.pop_back();
  return query_file ? read_query(last) : last;
}

store::Database open_as_one(const std::vector<std::string>& files) {
  if (files.size() == 1) return profile::open_profile(files.front());
  const report::Progress progress("Merging");
  store::Database merged = profile::merged_profiles(files);
  analysis::conclude(merged);
  merged.execute("COMMIT");
  return merged;
}

void list_queries(const report::Terminal& terminal, report::Format format) {
  report::TableWriter table(terminal, format, {{"name"}, {"question"}});
  for (const report::NamedQuery& query : report::named_queries()) table.add({query.name, query.question});
  table.finish();
}

int sql(const Arguments& arguments) {
  const report::Terminal terminal(stdout);
  const report::Format format = report::format_named(arguments.text("format").value_or("table"));
  const std::optional<std::string> name = arguments.text("named");
  if (arguments.has("list")) {
    list_queries(terminal, format);
    return 0;
  }
  if (arguments.has("schema") || arguments.has("show")) {
    fmt::print("{}", arguments.has("show") ? std::string(report::named_query(arguments.required("show")).sql)
                                           : report::schema_reference());
    return 0;
  }

  std::vector<std::string> files = arguments.operands;
  if (files.empty())
    throw Error("the profile is missing: uvmprof sql FILE QUERY", "See `uvmprof sql --help`.", kUsageError);
  std::optional<std::string> query = take_query(files);
  if (int{query.has_value()} + int{name.has_value()} + int{arguments.has("file")} > 1) {
    throw Error("more than one query is given", "Give one: as an argument, with --file or with --named.",
                kUsageError);
  }
  if (name) query = report::named_query(*name).sql;
  const store::Database database = open_as_one(files);
  if (!query && !arguments.has("file") && isatty(STDIN_FILENO) != 0) {
    throw Error("the query is missing", "Give one, or pick a ready-made one from `uvmprof sql --list`.",
                kUsageError);
  }
  if (!query) query = read_query(arguments.text("file").value_or("-"));
  report::print_query(database, *query, terminal, format,
                      name ? report::Author::uvmprof : report::Author::user);
  if (name) {
    std::fflush(stdout);
    report::print_incomplete_note(database, report::Terminal(stderr));
  }
  return 0;
}

const Registration sql_registration({
    .name = "sql",
    .summary = "Query profiles with SQL, or run a ready-made query",
    .usage = "FILE... [QUERY] [OPTIONS]",
    .options = {{"format", "table|csv|json", "How to print the rows. The default is table."},
                {"file,f", "FILE", "Read the query from this file."},
                {"named", "NAME", "Run a ready-made query."},
                {"list", "", "List the ready-made queries."},
                {"show", "NAME", "Print a ready-made query's SQL, to start your own from."},
                {"schema", "", "Describe every view and column."}},
    .most_operands = SIZE_MAX,
    .details = "With no query, it is read from standard input. The profile is never changed.",
    .examples = {"uvmprof sql app.db \"SELECT processor, count(*) FROM faults GROUP BY 1\"",
                 "uvmprof sql app.db --named costly-sites", "uvmprof sql app.db --format csv < query.sql"},
    .run = sql,
});

}  // namespace
}  // namespace uvmprof::cli

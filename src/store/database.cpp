#include "store/database.hpp"

#include <sqlite3.h>

#include "base/error.hpp"

namespace uvmprof::store {
namespace {

[[noreturn]] void fail(sqlite3* database) {
  switch (sqlite3_errcode(database)) {
    case SQLITE_FULL:
      throw Error("the disk is full", "Free some space, or write the profile elsewhere with -o.");
    case SQLITE_CORRUPT:
      throw Error("the profile is damaged or cut short", "Copy it again from where it was recorded.");
    case SQLITE_INTERRUPT:
      throw Error("the profile takes far more work to read than its size explains", "Get an unchanged copy.");
    default: throw Error(sqlite3_errmsg(database));
  }
}

void check(int result, sqlite3_stmt* statement) {
  if (result != SQLITE_OK) fail(sqlite3_db_handle(statement));
}

}  // namespace

std::string file_uri(const std::string& path) {
  std::string uri = path.starts_with('/') ? "file://" : "file:./";
  for (const char letter : path) {
    uri += letter == '%' ? "%25" : letter == '?' ? "%3f" : letter == '#' ? "%23" : std::string(1, letter);
  }
  return uri;
}

void Statement::Finalize::operator()(sqlite3_stmt* handle) const { sqlite3_finalize(handle); }

bool Statement::step() {
  const int result = sqlite3_step(handle());
  if (result != SQLITE_ROW && result != SQLITE_DONE) fail(sqlite3_db_handle(handle()));
  return result == SQLITE_ROW;
}

int Statement::columns() const { return sqlite3_column_count(handle()); }

std::string_view Statement::column_name(int column) const { return sqlite3_column_name(handle(), column); }

int Statement::column(std::string_view name) const {
  for (int position = 0; position < columns(); ++position) {
    if (column_name(position) == name) return position;
  }
  throw std::logic_error("no column named " + std::string(name));
}

bool Statement::is_null(int column) const { return sqlite3_column_type(handle(), column) == SQLITE_NULL; }

int64_t Statement::integer(int column) const { return sqlite3_column_int64(handle(), column); }

double Statement::real(int column) const { return sqlite3_column_double(handle(), column); }

std::string_view Statement::view(int column) const {
  const auto* start = reinterpret_cast<const char*>(sqlite3_column_text(handle(), column));
  return {start, static_cast<size_t>(sqlite3_column_bytes(handle(), column))};
}

std::optional<int64_t> Statement::optional_integer(int column) const {
  const int64_t value = integer(column);
  return value == 0 && is_null(column) ? std::nullopt : std::optional(value);
}

void Statement::reset() { sqlite3_reset(handle()); }

void Statement::bind_at(int position, std::nullopt_t) {
  check(sqlite3_bind_null(handle(), position), handle());
}

void Statement::bind_at(int position, int64_t value) {
  check(sqlite3_bind_int64(handle(), position, value), handle());
}

void Statement::bind_at(int position, double value) {
  check(sqlite3_bind_double(handle(), position, value), handle());
}

void Statement::bind_at(int position, std::string_view value) {
  const char* start = value.empty() ? "" : value.data();  // a null pointer would bind NULL
  check(sqlite3_bind_text64(handle(), position, start, value.size(), SQLITE_TRANSIENT, SQLITE_UTF8),
        handle());
}

void Database::Close::operator()(sqlite3* handle) const { sqlite3_close_v2(handle); }

Database::Database(const std::string& path, Mode mode) {
  // Its statistics would put every allocation of every connection behind one lock.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  const int access =
      mode == Mode::read_only ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  // Immutable, so that reading a file never makes a lock or a side file beside it.
  const std::string uri = path == ":memory:" || path.empty()
                              ? path
                              : file_uri(path) + (mode == Mode::read_only ? "?immutable=1" : "");
  sqlite3* opened = nullptr;
  const int result =
      sqlite3_open_v2(uri.c_str(), &opened, access | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI, nullptr);
  handle_.reset(opened);
  if (result != SQLITE_OK) throw Error("cannot open " + path + ": " + sqlite3_errstr(result));
}

bool Database::is_in_transaction() const { return sqlite3_get_autocommit(handle()) == 0; }

std::optional<Database> Database::second_reader() const {
  const char* path = sqlite3_db_filename(handle(), "main");
  int has_moved = 0;
  sqlite3_file_control(handle(), "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
  if (path == nullptr || *path == '\0' || has_moved != 0 || is_in_transaction() ||
      sqlite3_db_readonly(handle(), "main") != 0)
    return std::nullopt;
  return Database(path, Mode::read_only);
}

void Database::execute(std::string_view sql) {
  if (sqlite3_exec(handle(), std::string(sql).c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
    fail(handle());
}

Statement Database::prepare(std::string_view sql) const {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(handle(), sql.data(), static_cast<int>(sql.size()), &statement, nullptr) !=
      SQLITE_OK) {
    fail(handle());
  }
  return Statement(statement);
}

}  // namespace uvmprof::store

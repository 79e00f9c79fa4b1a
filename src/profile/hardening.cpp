#include "profile/hardening.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <climits>
#include <ctime>

#include "base/error.hpp"
#include "base/words.hpp"
#include "profile/schema.hpp"

namespace uvmprof::profile {
namespace {

constexpr int kLongestValueBytes = 4 << 20;
constexpr int kStepsPerCheck = 10'000;

// What a connection may still spend. Both limits are far above what any command needs for a real profile.
struct Allowance {
  explicit Allowance(int64_t file_bytes)
      : steps(100'000'000 + 100 * file_bytes),
        cpu_deadline(std::clock() + (60 + file_bytes / 1'000'000) * CLOCKS_PER_SEC) {}

  bool spent() { return (steps -= kStepsPerCheck) < 0 || std::clock() > cpu_deadline; }

  int64_t steps;              // of SQLite's virtual machine
  std::clock_t cpu_deadline;  // for steps that each copy a huge value
};

// The table's keys and generated columns. With the right keys, a join on an id cannot multiply rows.
std::string special_columns(const store::Database& database, const std::string& table) {
  std::string columns;
  for (store::Statement column = database.prepare("PRAGMA main.table_xinfo(" + table + ")"); column.step();) {
    const int64_t key = column.integer(column.column("pk"));
    const int64_t hidden = column.integer(column.column("hidden"));
    if (key != 0 || hidden != 0)
      columns += fmt::format("{} {} {} {},", column.text(1), column.text(2), key, hidden);
  }
  return columns;
}

void check_tables(const store::Database& database, const std::string& path) {
  store::Database ours(":memory:", store::Database::Mode::read_write);
  execute_schema(ours, "tables");
  execute_schema(ours, "upgrades/1/keys");
  // Only a table that holds its own rows has a root page.
  store::Statement theirs = database.prepare(
      "SELECT min(type IS 'table' AND rootpage > 0 AND sql GLOB 'CREATE TABLE *') FROM main.sqlite_schema"
      " WHERE name = ?1 COLLATE NOCASE");
  for (store::Statement table = ours.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'");
       table.step();) {
    const std::string name = table.text(0);
    if (!theirs.bind(name).step() || theirs.is_null(0)) continue;  // of another format
    if (theirs.integer(0) == 0 || special_columns(database, name) != special_columns(ours, name)) {
      throw Error(fmt::format("{} has been altered: its table {} is not as uvmprof writes it", path, name),
                  "Get an unchanged copy, or record the program again.");
    }
  }
}

// Temporary views are found before the file's own.
void use_our_views(store::Database& database) {
  sqlite3_db_config(database.handle(), SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  for (const EmbeddedFile& file : schema_files()) {
    if (file.name.starts_with("views/"))
      database.execute(replaced(file.text, "CREATE VIEW ", "CREATE TEMP VIEW "));
  }
}

void limit_work(store::Database& database, int64_t file_bytes) {
  auto* allowance = new Allowance(file_bytes);
  // A progress handler has no destructor, so an unused collation owns its state for the connection.
  sqlite3_create_collation_v2(
      database.handle(), "allowance", SQLITE_UTF8, allowance,
      [](void*, int, const void*, int, const void*) { return 0; },
      [](void* state) { delete static_cast<Allowance*>(state); });
  sqlite3_progress_handler(
      database.handle(), kStepsPerCheck,
      [](void* state) { return static_cast<Allowance*>(state)->spent() ? 1 : 0; }, allowance);
}

}  // namespace

store::Database hardened(store::Database database, const std::string& path, int64_t file_bytes,
                         Reading reading) {
  sqlite3_limit(database.handle(), SQLITE_LIMIT_LENGTH, kLongestValueBytes);
  limit_work(database, file_bytes);
  database.execute("PRAGMA cell_size_check = ON");
  check_tables(database, path);
  upgrade(database, reading);
  use_our_views(database);
  return database;
}

void allow_own_queries(const store::Database& database) {
  sqlite3_progress_handler(database.handle(), 0, nullptr, nullptr);
  sqlite3_limit(database.handle(), SQLITE_LIMIT_LENGTH, INT_MAX);
  sqlite3_db_config(database.handle(), SQLITE_DBCONFIG_ENABLE_VIEW, 1, nullptr);
}

}  // namespace uvmprof::profile

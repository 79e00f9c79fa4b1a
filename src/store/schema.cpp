#include "store/schema.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace uvmprof::store {

void execute_schema(Database& database, std::string_view prefix) {
  for (const EmbeddedFile& file : schema_files()) {
    if (file.name.starts_with(prefix)) database.execute(file.text);
  }
}

void create_schema(Database& database) {
  database.execute(
      fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {};", kApplicationId, kFormatVersion));
  execute_schema(database, "tables");
  execute_schema(database, "views/");
}

std::vector<std::string> columns_of(const Database& database, std::string_view schema,
                                    std::string_view table) {
  std::vector<std::string> columns;
  for (Statement column = database.prepare(fmt::format("PRAGMA {}.table_info({})", schema, table));
       column.step();)
    columns.push_back(column.text(1));
  return columns;
}

void supply_newer_tables(Database& database) {
  Database today(":memory:", Database::Mode::read_write);
  execute_schema(today, "tables");
  for (Statement table = today.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'");
       table.step();) {
    const std::string name = table.text(0);
    const std::vector<std::string> present = columns_of(database, "main", name);
    std::string added;
    for (const std::string& column : columns_of(today, "main", name)) {
      if (std::ranges::count(present, column) == 0) added += fmt::format(", NULL AS \"{}\"", column);
    }
    if (added.empty()) continue;
    database.execute(present.empty()
                         ? fmt::format("CREATE TEMP VIEW {} AS SELECT {} WHERE 0", name, added.substr(1))
                         : fmt::format("CREATE TEMP VIEW {0} AS SELECT *{1} FROM main.{0}", name, added));
  }
}

}  // namespace uvmprof::store

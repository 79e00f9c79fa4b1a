#include "profile/schema.hpp"

#include <fmt/core.h>

#include "store/rows.hpp"

namespace uvmprof::profile {

void execute_schema(store::Database& database, std::string_view prefix) {
  for (const EmbeddedFile& file : schema_files()) {
    if (file.name.starts_with(prefix)) database.execute(file.text);
  }
}

void create_schema(store::Database& database) {
  database.execute(
      fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {};", kApplicationId, kFormatVersion));
  execute_schema(database, "tables");
  execute_schema(database, "views/");
}

TableColumns tables_in(std::string_view prefix) {
  struct Row {
    std::string table_name, name, id_table;
    UVMPROF_COLUMNS(table_name, name, id_table)
  };
  store::Database blank(":memory:", store::Database::Mode::read_write);
  execute_schema(blank, prefix);
  TableColumns tables;
  for (const Row& row : store::rows<Row>(blank, R"(
           SELECT t.name AS table_name, c.name, coalesce(k."table", iif(c.name = 'id', t.name, '')) AS id_table
           FROM sqlite_schema t JOIN pragma_table_info(t.name) c
           LEFT JOIN pragma_foreign_key_list(t.name) k ON k."from" = c.name
           WHERE t.type = 'table' ORDER BY t.name, c.cid)")) {
    tables[row.table_name].push_back({row.name, row.id_table});
  }
  return tables;
}

const TableColumns& todays_tables() {
  static const TableColumns tables = tables_in("tables");
  return tables;
}

}  // namespace uvmprof::profile

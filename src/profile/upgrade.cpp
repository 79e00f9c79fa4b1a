#include "profile/upgrade.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/words.hpp"
#include "profile/schema.hpp"

namespace uvmprof::profile {
namespace {

// With no rows, if the file has no such table.
std::string old_rows(const store::Database& database, std::string_view file, std::string_view table) {
  const int64_t version = database.integer(fmt::format("PRAGMA {}.user_version", file)).value_or(0);
  const std::string name = fmt::format("upgrades/{}/{}.sql", version, table);
  if (const auto query = std::ranges::find(schema_files(), name, &EmbeddedFile::name);
      query != schema_files().end())
    return "(" + replaced(query->text, "old._", fmt::format("{}._", file)) + ")";
  const bool has_table = database.query(fmt::format("PRAGMA {}.table_info({})", file, table)).step();
  return has_table ? fmt::format("{}.{}", file, table) : "(SELECT 0 WHERE 0)";
}

}  // namespace

std::string upgraded_table(const store::Database& database, std::string_view file, std::string_view table) {
  const std::string rows = old_rows(database, file, table);
  const store::Statement old = database.prepare("SELECT * FROM " + rows);
  const auto value = [&](const TableColumn& column) {
    for (int position = 0; position < old.columns(); ++position) {
      if (old.column_name(position) == column.name) return fmt::format("\"{}\"", column.name);
    }
    return fmt::format("NULL AS \"{}\"", column.name);
  };
  return fmt::format("(SELECT {} FROM {})", joined(todays_tables().at(std::string(table)), value), rows);
}

void upgrade(store::Database& database, Reading reading) {
  if (database.integer("PRAGMA user_version") >= kFormatVersion) return;
  for (const auto& [table, columns] : todays_tables()) {
    const std::string rows = "SELECT * FROM " + upgraded_table(database, "main", table);
    // Events are joined to these by id, which on a view would search every row each time.
    if (reading == Reading::everything && table.starts_with("_transfer")) {
      const auto declared = [](const TableColumn& column) {
        return fmt::format("\"{}\"{}", column.name,
                           column.name == "id"       ? " INTEGER PRIMARY KEY"
                           : column.id_table.empty() ? ""
                                                     : " INTEGER");
      };
      database.execute(fmt::format("CREATE TEMP TABLE {0} ({1}); INSERT INTO temp.{0} {2}", table,
                                   joined(columns, declared), rows));
    } else {
      database.execute(fmt::format("CREATE TEMP VIEW {} AS {}", table, rows));
    }
  }
}

}  // namespace uvmprof::profile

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

void upgrade(store::Database& database) {
  if (database.integer("PRAGMA user_version") >= kFormatVersion) return;
  for (const auto& [table, columns] : todays_tables())
    database.execute(fmt::format("CREATE TEMP VIEW {} AS SELECT * FROM {}", table,
                                 upgraded_table(database, "main", table)));
}

}  // namespace uvmprof::profile

#include "store/rows.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace uvmprof::store {

std::vector<int> column_positions(const Statement& statement, std::string_view names) {
  std::vector<int> positions;
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find(','));
    positions.push_back(statement.column(trimmed(name)));
    names.remove_prefix(std::min(names.size(), name.size() + 1));
  }
  return positions;
}

std::string insert_sql(std::string_view table, std::string_view columns, size_t rows) {
  std::string row = "(?";
  for (auto more = std::ranges::count(columns, ','); more > 0; --more) row += ",?";
  // OR FAIL spares SQLite the statement journal that undoing a many-row insert would need.
  std::string sql = fmt::format("INSERT OR FAIL INTO {} ({}) VALUES {})", table, columns, row);
  for (size_t more = 1; more < rows; ++more) sql += "," + row + ")";
  return sql;
}

}  // namespace uvmprof::store

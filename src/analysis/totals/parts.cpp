#include "analysis/totals/parts.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <utility>

namespace uvmprof::analysis::totals {

int find_column(const store::Statement& row, std::string_view name) {
  for (int column = 0; column < row.columns(); ++column) {
    if (row.column_name(column) == name) return column;
  }
  return -1;
}

Parts::Parts(const store::Database& database, const store::Statement& summands)
    : database_(database), summands_(summands) {
  const store::Statement table = database.prepare("SELECT * FROM temp.summed_parts");
  for (int position = 0; position < table.columns(); ++position) {
    const int column = find_column(summands, table.column_name(position));
    if (column < 0) continue;
    if (std::cmp_less(position, kKeys)) {
      key_columns_.emplace_back(position, column);
    } else {
      sum_columns_.push_back(column);
    }
  }
}

void Parts::add(std::span<const int64_t> row) {
  if (sum_columns_.empty()) return;
  std::array<uint64_t, kKeys> key{};
  for (const auto& [position, column] : key_columns_) key[position] = row[column];
  std::vector<int64_t>& sums = sums_.obtain(key, [&] { return std::vector<int64_t>(sum_columns_.size()); });
  for (size_t index = 0; index < sums.size(); ++index)
    __builtin_add_overflow(sums[index], row[sum_columns_[index]], &sums[index]);
}

void Parts::write() const {
  if (sums_.size() == 0) return;
  std::string names;
  std::string values;
  const auto add_column = [&](int column, const char* value) {
    names += fmt::format(", {}", summands_.column_name(column));
    values += fmt::format(", {}", value);
  };
  for (const auto& [position, column] : key_columns_) add_column(column, "nullif(?, 0)");
  for (const int column : sum_columns_) add_column(column, "?");
  store::Statement insert = database_.prepare(
      fmt::format("INSERT INTO temp.summed_parts ({}) VALUES ({})", names.substr(2), values.substr(2)));
  for (const auto& [key, sums] : sums_) {
    int at = 0;
    insert.bind();
    for (const auto& [position, column] : key_columns_)
      sqlite3_bind_int64(insert.handle(), ++at, static_cast<int64_t>(key[position]));
    for (const int64_t sum : sums) sqlite3_bind_int64(insert.handle(), ++at, sum);
    insert.step();
  }
}

}  // namespace uvmprof::analysis::totals

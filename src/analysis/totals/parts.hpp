// Sums summands into temp.summed_parts, a table small enough for SQL to group again in any way.
#pragma once

#include <span>
#include <vector>

#include "base/flat_map.hpp"
#include "store/database.hpp"

namespace uvmprof::analysis::totals {

// -1 if there is none of that name.
int find_column(const store::Statement& row, std::string_view name);

class Parts {
 public:
  // The table's columns are matched to the summands' by name.
  Parts(const store::Database& database, const store::Statement& summands);

  // Adds a row of the summands.
  void add(std::span<const int64_t> row);
  void write() const;

 private:
  static constexpr size_t kKeys = 7;

  const store::Database& database_;
  const store::Statement& summands_;
  std::vector<std::pair<size_t, int>> key_columns_;  // positions in the key and among the summands
  std::vector<int> sum_columns_;
  KeyMap<kKeys, std::vector<int64_t>> sums_;
};

}  // namespace uvmprof::analysis::totals

// Sums summands into temp.summed_parts, a table small enough for SQL to group again in any way.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "store/database.hpp"

namespace uvmprof::analysis::totals {

// -1 if there is none of that name.
int find_column(const store::Statement& row, std::string_view name);

class Parts {
 public:
  // The table's columns are matched to the summands' by name.
  Parts(const store::Database& database, const store::Statement& summands);

  // Adds the summands' current row.
  void add();
  void write() const;

 private:
  static constexpr size_t kKeys = 7;

  const store::Database& database_;
  const store::Statement& summands_;
  std::vector<std::pair<size_t, int>> key_columns_;  // positions in the key and among the summands
  std::vector<int> sum_columns_;
  std::map<std::array<int64_t, kKeys>, std::vector<int64_t>> sums_;
};

}  // namespace uvmprof::analysis::totals

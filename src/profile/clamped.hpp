// Numbers in a file can be anything. Within these limits their sums and differences cannot overflow.
#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>

namespace uvmprof::profile {

inline int64_t clamped(int64_t value) { return std::clamp<int64_t>(value, 0, int64_t{1} << 60); }

inline void add_clamped(int64_t& sum, int64_t amount) { sum = clamped(sum + amount); }

// Clamps each member of a typed row that is an int64_t.
template <typename Row>
Row& clamp_numbers(Row& row) {
  const auto clamp = []<typename Value>(Value& value) {
    if constexpr (std::is_same_v<Value, int64_t>) value = clamped(value);
  };
  std::apply([&](auto&... members) { (clamp(members), ...); }, row.columns());
  return row;
}

}  // namespace uvmprof::profile

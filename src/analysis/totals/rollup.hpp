// The sums of one grouping, and what is known of the processes that they belong to.
#pragma once

#include <bitset>
#include <map>
#include <unordered_map>

#include "analysis/totals/groupings.hpp"

namespace uvmprof::analysis::totals {

// An id, or for the rows that hold what has no owner, minus the position of one of these words.
using Owner = int64_t;
inline constexpr std::array<std::string_view, 6> kAttributions{"linked",  "unknown", "ambiguous",
                                                               "sampled", "none",    "not_recorded"};
inline constexpr Owner kUnknown = -1;
inline constexpr Owner kNone = -4;
inline constexpr int64_t kSeveralNames = -1;

struct Key {
  int64_t process;
  Owner first;
  Owner second;

  auto operator<=>(const Key&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct KeyHash {
  // Neighbouring ids stay in neighbouring buckets, which is the order they come in.
  size_t operator()(const Key& key) const noexcept {
    return static_cast<size_t>(key.first) +
           0x9e3779b9U * (static_cast<size_t>(key.second) + 4099 * static_cast<size_t>(key.process));
  }
};

using Sums = std::array<int64_t, kMeasures.size()>;

struct Total {
  Sums sums{};
  int64_t name_id = 0;

  void add(const Sums& more) {
    for (size_t index = 0; index < sums.size(); ++index)
      __builtin_add_overflow(sums[index], more[index], &sums[index]);
  }
};

struct Rollup {
  Grouping grouping;
  std::unordered_map<Key, Total, KeyHash> totals;
  std::bitset<kMeasures.size()> measured;
};

struct ProcessFacts {
  uint8_t complete = 0;  // Recorded bits
  bool sampled = false;
  int64_t middle_kernel_ns = INT64_MAX;
};

using Processes = std::map<int64_t, ProcessFacts>;

}  // namespace uvmprof::analysis::totals

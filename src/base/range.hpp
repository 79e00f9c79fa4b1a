#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

namespace uvmprof {

// Addresses or times, from `low` up to `high`. The default is empty, and takes the shape of what it first
// covers.
struct Range {
  int64_t low = INT64_MAX;
  int64_t high = INT64_MIN;

  int64_t size() const { return high > low ? high - low : 0; }
  void cover(const Range& other) { *this = {std::min(low, other.low), std::max(high, other.high)}; }
  Range within(const Range& other) const { return {std::max(low, other.low), std::min(high, other.high)}; }
  bool meets(const Range& other) const { return within(other).size() > 0; }
  Range widened_to(int64_t unit) const { return {low / unit * unit, (high + unit - 1) / unit * unit}; }
};

// A union of ranges.
class RangeSet {
 public:
  // The share of `range`, from 0 to 1, that is in the set.
  double share_of(const Range& range) const {
    int64_t shared = 0;
    for (auto part = parts_.upper_bound(range.low); part != parts_.end() && part->second < range.high;
         ++part) {
      shared += range.within({part->second, part->first}).size();
    }
    return shared == 0 ? 0 : static_cast<double>(shared) / static_cast<double>(range.size());
  }

  void add(Range range) {
    auto part = parts_.lower_bound(range.low);
    for (; part != parts_.end() && part->second <= range.high; part = parts_.erase(part)) {
      range.cover({part->second, part->first});
    }
    parts_.emplace_hint(part, range.high, range.low);
  }

 private:
  std::map<int64_t, int64_t> parts_;  // from each part's high to its low
};

}  // namespace uvmprof

#pragma once

#include <map>
#include <string>
#include <string_view>

#include "record/vocabulary.hpp"

namespace uvmprof::record {

// The doubts about one process or one run, counted by kind.
class Doubts {
 public:
  struct Tally {
    uint64_t count = 0;
    std::string detail;  // of the first few
  };

  void add(DoubtKind kind, uint64_t count = 1, std::string_view detail = {}) {
    constexpr size_t kEnoughDetail = 200;
    if (count == 0) return;
    Tally& tally = tallies_[kind];
    tally.count = std::min<uint64_t>(INT64_MAX, tally.count + std::min<uint64_t>(count, INT64_MAX));
    if (detail.empty() || tally.detail.size() > kEnoughDetail) return;
    tally.detail.append(tally.detail.empty() ? "" : "; ").append(detail);
  }

  auto begin() const { return tallies_.begin(); }
  auto end() const { return tallies_.end(); }

 private:
  std::map<DoubtKind, Tally> tallies_;
};

}  // namespace uvmprof::record

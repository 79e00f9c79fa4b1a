// The GPU side of launches, which arrives apart from the calls and is matched to them by correlation.
#pragma once

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "record/clock.hpp"
#include "record/records.hpp"

namespace uvmprof::analysis {

class Executions {
 public:
  void add(const record::Execution& execution) { waiting_[execution.correlation].push_back(execution); }

  // Whether nothing more is expected for this launch.
  bool are_in(const record::Launch& launch) const {
    const auto found = waiting_.find(launch.correlation);
    if (found == waiting_.end()) return launch.executions == 0;
    size_t ran = 0;
    for (const record::Execution& execution : found->second) {
      if (execution.outcome != record::Outcome::ran) return true;
      ++ran;
    }
    return ran >= launch.executions;
  }

  std::vector<record::Execution> take(uint32_t correlation) {
    auto entry = waiting_.extract(correlation);
    return entry ? std::move(entry.mapped()) : std::vector<record::Execution>();
  }

  // Drops what ended long before `now_ns` and so has no call to wait for, such as the driver's own work.
  void drop_orphans(int64_t now_ns) {
    if (waiting_.size() < next_sweep_) return;
    std::erase_if(waiting_, [&](const auto& entry) {
      const int64_t end_ns = entry.second.back().end_ns;
      return end_ns != 0 && end_ns < now_ns - record::kSecond;
    });
    next_sweep_ = std::max(next_sweep_, 2 * waiting_.size());
  }

 private:
  std::unordered_map<uint32_t, std::vector<record::Execution>> waiting_;
  size_t next_sweep_ = 1 << 16;
};

}  // namespace uvmprof::analysis

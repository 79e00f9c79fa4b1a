#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "record/clock.hpp"

namespace uvmprof::cupti {

// Maps CUPTI's clock, which NTP steers, onto the journal's, by interpolating between samples of their offset.
// CUPTI can be given another clock instead, but from 12.6 to 13.0 that zeroes kernel timestamps.
class CuptiClock {
 public:
  struct Sample {
    int64_t cupti_ns;
    int64_t offset_ns;  // to add
  };

  void add(Sample sample) {
    constexpr size_t kMostSamples = 1 << 14;
    if (sample.cupti_ns == 0) return;  // the clock could not be read
    if (!samples_.empty() && sample.cupti_ns <= samples_.back().cupti_ns)
      samples_.clear();  // it was set back
    if (samples_.size() == kMostSamples) thin_older_half();
    samples_.push_back(sample);
  }

  // 0, which CUPTI gives for a time that it lost, stays 0.
  int64_t to_journal(uint64_t cupti_time) const {
    const auto time = static_cast<int64_t>(cupti_time);
    if (time == 0 || samples_.empty()) return 0;
    const auto after =
        std::upper_bound(samples_.begin(), samples_.end(), time,
                         [](int64_t wanted, const Sample& sample) { return wanted < sample.cupti_ns; });
    if (after == samples_.begin()) return time + after->offset_ns;
    const Sample& before = *(after - 1);
    if (after == samples_.end()) return time + before.offset_ns;
    const double part =
        static_cast<double>(time - before.cupti_ns) / static_cast<double>(after->cupti_ns - before.cupti_ns);
    return time + before.offset_ns +
           static_cast<int64_t>(part * static_cast<double>(after->offset_ns - before.offset_ns));
  }

 private:
  void thin_older_half() {
    size_t kept = 0;
    for (size_t index = 0; index < samples_.size(); ++index) {
      if (index % 2 == 0 || index >= samples_.size() / 2) samples_[kept++] = samples_[index];
    }
    samples_.resize(kept);
  }

  std::vector<Sample> samples_;
};

}  // namespace uvmprof::cupti

// A driver newer than any known one is believed only while its migration events add up to its byte counters.
//
// The counters rise as a copy is queued, and its event comes once the copy has finished. So the events must
// never be ahead of the counters, and must reach each earlier reading of them soon.
#pragma once

#include <deque>

#include "record/clock.hpp"
#include "record/encoding.hpp"

namespace uvmprof::uvm {

class Probation {
 public:
  // `counted` was read after `events` were decoded. False if they hold more bytes than the driver has moved.
  bool accepts(const record::Buffer& events, record::ByteCounters counted) {
    record::for_each_record(events.bytes(), [this](record::View event) {
      if (const auto* migration = event.as<record::Migration>())
        seen_.add(migration->from, migration->to, migration->bytes);
    });
    return counted.covers(seen_);
  }

  // Call after each drain. False if bytes that were counted a while ago still have no events.
  bool keeps_up(record::ByteCounters counted, int64_t now_ns) {
    constexpr int64_t kLongestLagNs = 500 * record::kMillisecond;
    if (unmatched_.empty() || unmatched_.back().counted != counted) unmatched_.push_back({counted, now_ns});
    while (!unmatched_.empty() && seen_.covers(unmatched_.front().counted)) unmatched_.pop_front();
    return unmatched_.empty() || now_ns - unmatched_.front().since_ns < kLongestLagNs;
  }

 private:
  struct Reading {
    record::ByteCounters counted;
    int64_t since_ns;
  };

  record::ByteCounters seen_{};
  std::deque<Reading> unmatched_;
};

}  // namespace uvmprof::uvm

#pragma once

#include "record/records.hpp"

namespace uvmprof::collector {

// Where faults and migrations come from. A source journals its own events and its own troubles. The main
// loop makes one call at a time, except as noted.
class PagingSource {
 public:
  struct Polled {
    bool has_fatal_fault = false;
    bool has_given_up = false;  // just now, and for good
  };

  virtual ~PagingSource() = default;

  virtual record::Source name() const = 0;
  virtual bool is_on_probation() const { return false; }

  // The record::EventKind bits that the settings ask of this source.
  virtual uint32_t wanted_kinds() const = 0;

  // Returns the kinds that it will give, or 0. CUDA must be initialised. set_window() may run meanwhile.
  virtual uint32_t start() = 0;

  // Events count only while the window is open, which it is at first.
  virtual void set_window(int64_t now_ns, bool open) = 0;

  // Journals the new events, if they do not come by themselves.
  virtual Polled poll() { return {}; }

  // The time before which it has journalled every event, given when it was last polled and up to when
  // activity records have been flushed.
  virtual int64_t complete_until(int64_t polled_ns, int64_t flushed_ns) const = 0;

  // Each source has its own numbers for GPUs, and journals them in one of these two. The first is called for
  // each GPU, from another thread; the second whenever one may have come into use.
  virtual void on_gpu_found(const record::Device& /*gpu*/) {}
  virtual void on_gpu_used() {}

  // Leaves the events that are still deferred where uvmprof finds them after the process's death. False if it
  // cannot. Async-signal-safe, and for any thread.
  virtual bool publish_deferred() const { return false; }

  // After the last poll.
  virtual void finish() {}
};

// What a level of detail asks for, fatal faults aside.
constexpr uint32_t paging_kinds(record::Detail detail) {
  using enum record::EventKind;
  if (detail == record::Detail::crash) return 0;
  const uint32_t faults = bit(cpu_fault) | bit(gpu_fault) | bit(thrashing) | bit(throttling);
  return detail == record::Detail::faults ? faults : faults | bit(migration) | bit(remote_map);
}

}  // namespace uvmprof::collector

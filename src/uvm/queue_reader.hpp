// Reads the driver's events about one process into records, from inside that process or from another.
//
// Besides the events it writes what a reader needs to judge them: drops, the driver's byte counters, and each
// ring's position. On a driver that is on probation, it gives up as soon as the events are in doubt.
#pragma once

#include <functional>
#include <string>

#include "uvm/event_queue.hpp"
#include "uvm/probation.hpp"

namespace uvmprof::uvm {

// For one thread at a time.
class QueueReader {
 public:
  // It must keep all of the records or none.
  using Sink = std::function<void(const record::Buffer&)>;

  // How late an event may be published. The driver defers a migration until its copy has finished.
  static constexpr int64_t kLongestDelayNs = 150 * record::kMillisecond;

  // Starts the events of `paging_kinds`, which holds record::EventKind bits, and fatal faults. For the
  // descriptors and for errors, see EventQueue.
  QueueReader(std::span<const int> descriptors, uint32_t paging_kinds, Sink sink);

  uint32_t kinds() const { return paging_kinds_ | record::bit(record::EventKind::fatal_fault); }
  bool is_on_probation() const { return decoder_.checks_entries; }
  bool has_given_up() const { return has_given_up_; }

  // In the order that RingPosition records number them.
  std::vector<int> ring_files() const;

  // Any thread may look into it.
  const Ring& paging_ring() const { return queues_.back().events.ring(); }

  // Writes the new events. True if a fatal fault was among them.
  bool drain();

  // Stops or resumes all events but fatal faults.
  void set_window(bool open);

  // Writes the driver's numbers for the GPUs, if they have changed.
  void read_processors();

  // Async-signal-safe, and for any thread.
  bool publish_deferred() const { return queues_.back().events.publish_deferred(); }

  // After the last drain: says so if deferred events may be missing.
  void finish();

 private:
  struct Queue {
    EventQueue events;
    uint32_t next_slot = 0;
  };

  bool drain_ring(uint32_t number);
  void write_drops();
  void check_counters();
  void give_up(const std::string& why);
  void report(uint32_t kinds, record::Coverage state, uint64_t lost = 0);

  template <typename... Parts>
  void write(const Parts&... parts) {
    records_.clear();
    records_.add(parts...);
    sink_(records_);
  }

  uint32_t paging_kinds_;
  Sink sink_;
  std::vector<Queue> queues_;  // for fatal faults, then for paging if any is wanted
  Decoder decoder_;
  std::optional<Probation> probation_;
  record::Buffer records_;
  record::ByteCounters counted_{};
  std::array<uint64_t, record::kEventKinds> dropped_{};
  std::vector<record::Processor> processors_;
  bool was_always_open_ = true;
  bool was_published_ = true;  // whether the driver last agreed to publish its deferred events
  bool has_given_up_ = false;
};

}  // namespace uvmprof::uvm

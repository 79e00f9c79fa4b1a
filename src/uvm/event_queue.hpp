// A subscription to the UVM driver's events about one process.
#pragma once

#include <span>
#include <vector>

#include "base/handles.hpp"
#include "record/records.hpp"
#include "uvm/driver.hpp"
#include "uvm/ring.hpp"

namespace uvmprof::uvm {

// The calling process's descriptors of /dev/nvidia-uvm, which CUDA opens as it initialises.
std::vector<int> own_descriptors();

class EventQueue {
 public:
  // The descriptors are the watched process's, or copies of them, and must stay open. Throws Error, saying
  // what was in the way. No event is enabled yet.
  explicit EventQueue(uint32_t slots, std::span<const int> descriptors = own_descriptors());

  // `kinds` holds record::EventKind bits.
  bool enable(uint32_t kinds) const;
  bool disable(uint32_t kinds) const;

  // Has the driver count migrated bytes beside the ring. Unlike events, the counts cannot be dropped.
  bool count_bytes();

  // Makes the driver publish the deferred events whose GPU work has finished.
  bool publish_deferred() const;

  // The GPUs that the process has registered so far.
  std::vector<record::Processor> processors() const;

  const Ring& ring() const { return ring_; }

 private:
  uint32_t create_tracker(FileDescriptor& tools, int uvm, uint32_t slots, std::byte* control) const;
  bool switch_events(unsigned long request, uint32_t kinds) const;

  RequestLayout layout_{};
  Ring ring_;
  FileDescriptor tools_;
  FileDescriptor counters_;
  int uvm_ = -1;  // CUDA's own descriptor
};

}  // namespace uvmprof::uvm

// The memory that the driver writes its events into, and their decoding. It lives in a memfd, so that
// another process can go on reading after this one has died.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include "base/handles.hpp"
#include "record/clock.hpp"
#include "record/encoding.hpp"

namespace uvmprof::uvm {

enum class EventType : uint8_t {
  cpu_fault = 1,
  migration = 2,
  gpu_fault = 3,
  replay = 4,
  fatal_fault = 6,
  thrashing = 10,
  throttle_start = 11,
  throttle_end = 12,
  remote_map = 13,
};

// The driver's event types behind a set of record::EventKind bits, as its own mask.
uint64_t event_mask(uint32_t kinds);

// Kinds that the driver publishes only once it notices that the GPU has finished.
inline constexpr uint32_t kDeferredKinds =
    record::bit(record::EventKind::migration) | record::bit(record::EventKind::remote_map);

// What decoding has to know of the driver.
struct Decoder {
  int branch = 0;
  // For a driver on probation: an entry that makes no sense, as a changed layout's would, ends the decoding.
  bool checks_entries = false;
  bool found_nonsense = false;
  int64_t (*now_ns)() = [] { return record::now_ns(); };
};

class Ring {
 public:
  // `slots` is a power of two.
  static std::optional<Ring> create(uint32_t slots);
  static std::optional<Ring> adopt(FileDescriptor file);

  int file() const { return file_.get(); }
  uint32_t slots() const;
  std::byte* control() const { return memory_.data(); }
  std::byte* counters() const;
  std::byte* entries() const;

  // Decodes some of the entries from `slot` on, and returns the slot after them: `slot` if there are none.
  uint32_t decode(uint32_t slot, Decoder& decoder, record::Buffer& out) const;

  // The slot that the driver writes next. A thread's CPU fault lies before it once the thread runs on.
  uint32_t end_slot() const;

  // Adds the CPU faults in the slots from `slot` up to `end`. They stay there until the ring has gone round.
  void find_cpu_faults(uint32_t slot, uint32_t end, std::vector<record::CpuFault>& out) const;

  // Lets the driver reuse the entries before `slot`.
  void release(uint32_t slot) const;

  // How many events of this kind found the ring full.
  uint64_t dropped(record::EventKind kind) const;

  // Zero unless the driver has been asked to count here.
  record::ByteCounters byte_counters() const;

 private:
  FileDescriptor file_;
  Mapping memory_;
};

}  // namespace uvmprof::uvm

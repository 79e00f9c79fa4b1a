// A launch as linking sees it, and what is learnt about kernels from the times that they run alone.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "analysis/link/address_space.hpp"

namespace uvmprof::analysis {

struct Pointer {
  record::Argument word;
  AllocationPtr allocation;  // as of the call; null if it points into none
  bool dangling = false;
  bool page_faulted = false;  // its own page faulted while the launch may have been running
  bool used_alone = false;    // a fault of this launch alone came through it

  uint32_t slot() const { return uint32_t{word.index} << 16 | word.offset; }
};

// What holds for every launch of one kernel.
struct KernelHabits {
  struct Slot {
    bool used = false;
    int unused_launches = 0;  // it left the page pointed at on the host
  };

  std::map<uint32_t, Slot> slots;
  // It takes a table, or has faulted on an allocation that none of its parameters point into.
  bool reaches_unnamed = false;
  bool strays = false;  // it faulted below its pointer, or skipped the page pointed at
  // Groups of kernels, this one among them, of which one at least reached something that none named.
  std::vector<std::vector<const KernelHabits*>> suspected_with;
};

// What holds for the launches of one kernel with the same parameters.
struct Footprint {
  std::map<Id, AddressRange> faulted_alone;  // by allocation
  bool is_whole = false;                     // one launch faulted, and had the GPU to itself at every fault
};

struct Launch : std::enable_shared_from_this<Launch> {
  Id id;
  record::Work work;
  uint32_t thread;
  uint32_t graph = 0;
  uint64_t graph_node = 0;
  Id name;
  Id device;
  Id stream;
  Id range;
  Place place;
  std::vector<Pointer> pointers;
  // For a copy, memset or prefetch: the allocations at its two addresses, as of the call.
  std::array<AllocationPtr, 2> operands;
  bool rejected = false;
  bool lacks_call = false;
  bool shares_times = false;  // with an earlier range of the same call

  int64_t call_ns;
  std::optional<int64_t> start_ns;
  std::optional<int64_t> end_ns;
  std::optional<int64_t> done_ns;
  // When it may have run: its own times, or else what calls and stream order allow.
  int64_t earliest_ns;
  int64_t latest_ns = INT64_MAX;

  KernelHabits* habits = nullptr;        // for a kernel whose parameters are known
  std::shared_ptr<Footprint> footprint;  // once it is a candidate for a fault
  bool was_candidate = false;
  bool had_rival = false;
  bool in_window = true;
  bool retired = false;
  bool has_row = false;
  int64_t serviced_until_ns = INT64_MIN;
  Id last_batch = 0;

  bool is(record::LaunchKind kind) const { return work.kind == kind; }

  // For a copy, memset or prefetch: whether its known ranges include any of this one.
  bool covers(AddressRange range) const {
    return AddressRange::sized(work.address, work.bytes).overlaps(range) ||
           (work.source != 0 && AddressRange::sized(work.source, work.bytes).overlaps(range));
  }
};

using LaunchPtr = std::shared_ptr<Launch>;

}  // namespace uvmprof::analysis

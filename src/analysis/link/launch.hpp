// A launch as linking sees it, and what is learnt about kernels from the times that they run alone.
#pragma once

#include <map>
#include <vector>

#include "analysis/link/address_space.hpp"

namespace uvmprof::analysis {

struct PointerArgument {
  record::Argument word;
  AllocationPtr allocation;  // as of the call; null if it points into none
  bool dangling = false;
  bool page_faulted = false;  // its own page faulted while the launch may have been running
  bool used_alone = false;    // a fault of this launch alone came through it

  uint32_t slot() const { return uint32_t{word.index} << 16 | word.offset; }
};

// How a kernel has been seen to use its pointers, over all its launches.
struct KernelAccessModel {
  struct Slot {
    bool used = false;
    int unused_launches = 0;  // it left the page pointed at on the host
  };

  std::map<uint32_t, Slot> slots;
  // It takes a table, or has faulted on an allocation that none of its parameters point into.
  bool reaches_unnamed = false;
  bool goes_below_pointer = false;  // it faulted below its pointer, or skipped the page pointed at
  // Transfers of kernels, this one among them, of which one at least reached something that none named.
  std::vector<std::vector<const KernelAccessModel*>> suspected_with;
};

// Where the launches of one kernel with the same parameters faulted while nothing else ran.
struct Footprint : Counted<Footprint> {
  std::map<AllocationId, AddressRange> faulted_alone;
  bool is_whole = false;  // one launch faulted, and had the GPU to itself at every fault
};

struct Launch : Counted<Launch> {
  LaunchId id;
  record::Work work;
  uint32_t thread;
  uint32_t graph = 0;
  uint64_t graph_node = 0;
  NameId name;
  DeviceId device;
  StreamId stream;
  RangeId range;
  Place place;
  Few<PointerArgument> pointers;
  // For a copy, memset or prefetch: the allocations at its two addresses, as of the call.
  std::array<AllocationPtr, 2> operands;
  bool rejected = false;
  bool lacks_call = false;
  bool shares_times = false;  // with an earlier range of the same call

  // Kept by Timeline.
  int64_t call_ns;
  std::optional<int64_t> start_ns;
  std::optional<int64_t> end_ns;
  std::optional<int64_t> done_ns;
  // When it may have run: its own times, or else what calls and stream order allow.
  int64_t earliest_ns;
  int64_t latest_ns = INT64_MAX;
  bool in_window = true;
  bool retired = false;
  bool has_row = false;

  // Kept by CandidateFinder.
  KernelAccessModel* access_model = nullptr;  // for a kernel whose parameters are known
  Shared<Footprint> footprint;                // once it is a candidate for a fault
  bool was_candidate = false;
  bool had_rival = false;

  // Kept by Transfers.
  int64_t serviced_until_ns = INT64_MIN;
  BatchId last_batch;

  bool is(record::LaunchKind kind) const { return work.kind == kind; }

  // For a copy, memset or prefetch: whether its known ranges include any of this one.
  bool covers(AddressRange range) const {
    return AddressRange::sized(work.address, work.bytes).overlaps(range) ||
           (work.source != 0 && AddressRange::sized(work.source, work.bytes).overlaps(range));
  }
};

using LaunchPtr = Shared<Launch>;

}  // namespace uvmprof::analysis

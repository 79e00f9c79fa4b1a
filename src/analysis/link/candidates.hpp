// Lists the launches and allocations that an event could belong to. attribution.hpp chooses among them.
//
// A launch is a candidate if it may have been on that GPU when the fault was raised, and an allocation if it
// lay on the page. Memory that was freed on a stream still counts for the work that was queued before the
// free:
//
//   host      launch k(a)   free(a, stream)   b = allocate at the same address
//   stream                                        [ k ... fault ... ]
//
// The fault is on `a`, although `b` is there by then.
#pragma once

#include "analysis/link/access_learning.hpp"

namespace uvmprof::analysis {

// How well an address shows what a GPU touched.
enum class AddressPrecision : uint8_t {
  exact_page,
  one_of_batch,  // one faulting page that stands for a batch
  same_block,    // some page in the range faulted
};

class CandidateFinder {
 public:
  CandidateFinder(Process& process, const AddressSpace& space, Timeline& timeline)
      : process_(process), space_(space), timeline_(timeline) {}

  // What each returns is valid until the next call. A fault may be stale if nothing need be waiting for it.
  const AttributionPtr& gpu_access(DeviceId device, int64_t seen_ns, Interval raised, AddressRange range,
                                   record::Client client, AddressPrecision precision,
                                   bool may_be_stale = true);
  const AttributionPtr& cpu_access(AddressRange page, std::span<const AttributionPtr> movers,
                                   Link best_launch_link, Link no_launch_link);
  const AttributionPtr& prefetch(std::span<const RunningLaunch> running);

  // False if more than 0.5% of the faults with one candidate lay outside that launch's own times.
  bool trusts_clocks() const { return off_time_faults_ * 200 <= lone_faults_; }

  int64_t off_time_faults() const { return off_time_faults_; }

  // What is linked from now on gets new attributions, since the old ones have been resolved.
  void forget_attributions() { attributions_.clear(); }
  size_t attributions() const { return attributions_.size(); }

 private:
  const AttributionPtr& intern(std::span<const RunningLaunch> running, AddressRange addresses,
                               LinkLimits limits, std::span<const AttributionPtr> movers = {});
  void add_if_lingering(Allocation* allocation, AddressRange range);
  void add_lingering_allocations(AddressRange range);
  bool may_have_an_unseen_rival() const;
  void add_named_allocations(AddressRange range);
  uint64_t position_among_pointers(AddressRange range) const;
  void learn(AddressRange range, AddressPrecision precision);
  void attach_footprint(Launch& launch);
  Link if_recorded(record::EventKind kind) const {
    return process_.misses(kind) ? Link::not_recorded : Link::none;
  }

  Process& process_;
  const AddressSpace& space_;
  Timeline& timeline_;

  ListMap<AttributionPtr> attributions_;
  KeyMap<4, Shared<Footprint>> footprints_;
  int64_t lone_faults_ = 0;
  int64_t off_time_faults_ = 0;

  std::vector<RunningLaunch> running_;
  AllocationList allocations_;
  bool ruled_out_a_successor_ = false;
  std::vector<uint64_t> key_;
};

}  // namespace uvmprof::analysis

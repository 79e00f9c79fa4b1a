// Gathers each event's candidates, and learns the habits of kernels from the faults that have only one.
#pragma once

#include "analysis/link/residency.hpp"
#include "analysis/link/timeline.hpp"

namespace uvmprof::analysis {

// How well an address shows what a GPU touched.
enum class Sighting : uint8_t {
  touched,     // a faulting page
  sample,      // one faulting page that stands for a batch
  near_touch,  // some page in the range faulted
};

class Witness {
 public:
  Witness(Process& process, const AddressSpace& space, Timeline& timeline, const Residency& residency)
      : process_(process), space_(space), timeline_(timeline), residency_(residency) {}

  // What each returns is valid until the next call.
  const AttributionPtr& gpu_access(Id device, int64_t seen_ns, Interval raised, AddressRange range,
                                   record::Client client, Sighting sighting);
  const AttributionPtr& cpu_access(AddressRange page, std::span<const AttributionPtr> takers,
                                   Link best_launch_link, Link no_launch_link);
  const AttributionPtr& prefetch(std::span<const Suspect> suspects);

  // Call when a launch ends, before any later event.
  void learn_from_end(Launch& launch);

  // False once a launch has been seen to fault outside its own times.
  bool trusts_clocks() const { return off_time_faults_ * 200 <= lone_faults_; }

  int64_t off_time_faults() const { return off_time_faults_; }

  // What is linked from now on gets new attributions, since the old ones have been settled.
  void forget_attributions() { attributions_.clear(); }
  size_t attributions() const { return attributions_.size(); }

 private:
  const AttributionPtr& intern(std::span<const Suspect> suspects, const Attribution& prototype);
  void add_if_lingering(Allocation* allocation, AddressRange range);
  void add_lingering_allocations(AddressRange range);
  bool names_an_allocation(const Launch& launch) const;
  bool may_have_an_unseen_rival() const;
  void add_named_allocations(AddressRange range);
  void learn_alone(Launch& launch, AddressRange range);
  void learn_together();
  void attach_footprint(Launch& launch);
  Link if_recorded(record::EventKind kind) const {
    return process_.misses(kind) ? Link::not_recorded : Link::none;
  }

  Process& process_;
  const AddressSpace& space_;
  Timeline& timeline_;
  const Residency& residency_;

  ListMap<AttributionPtr> attributions_;
  KeyMap<4, std::shared_ptr<Footprint>> footprints_;
  int64_t lone_faults_ = 0;
  int64_t off_time_faults_ = 0;

  std::vector<Suspect> suspects_;
  std::vector<Allocation*> allocations_;
  bool ruled_out_a_successor_ = false;
  std::vector<uint64_t> key_;
};

}  // namespace uvmprof::analysis

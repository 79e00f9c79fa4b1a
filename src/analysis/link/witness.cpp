#include "analysis/link/witness.hpp"

#include <algorithm>

namespace uvmprof::analysis {
namespace {

using record::EventKind;
using record::LaunchKind;

constexpr size_t kMostFootprints = 1 << 16;
constexpr size_t kMostSuspectGroups = 16;

bool contains(const std::vector<Allocation*>& allocations, const Allocation* wanted) {
  return std::find(allocations.begin(), allocations.end(), wanted) != allocations.end();
}

bool could_raise(const Launch& launch, record::Client client, AddressRange range) {
  // Copies and memsets of managed memory often run as the driver's own kernels.
  if (launch.is(LaunchKind::kernel)) return client != record::Client::copy_engine;
  return launch.work.bytes == 0 || launch.covers(range);
}

}  // namespace

const AttributionPtr& Witness::intern(std::span<const Suspect> suspects, const Attribution& prototype) {
  key_.push_back(static_cast<uint64_t>(prototype.best_allocation_link) << 16 |
                 static_cast<uint64_t>(prototype.best_launch_link) << 8 |
                 static_cast<uint64_t>(prototype.no_launch_link));
  key_.push_back(allocations_.size());
  for (const Allocation* allocation : allocations_) key_.push_back(allocation->id);
  for (const Suspect& suspect : suspects)
    key_.push_back(suspect.launch->id * 2 + (suspect.on_time || suspects.size() == 1));
  const AttributionPtr& attribution = attributions_.obtain(key_, [&] {
    auto made = std::make_shared<Attribution>(prototype);
    made->no_allocation_link = if_recorded(EventKind::allocation);
    for (Allocation* allocation : allocations_) made->allocations.push_back(allocation->shared_from_this());
    made->launches.reserve(suspects.size());
    for (const auto& [launch, on_time] : suspects) {
      launch->was_candidate = true;
      made->launches.push_back({launch->shared_from_this(), on_time});
    }
    return made;
  });
  attribution->addresses.include(prototype.addresses);
  return attribution;
}

// Memory freed on a stream, or back to a pool, is still in use by the launches queued before that.
void Witness::add_if_lingering(Allocation* allocation, AddressRange range) {
  if (allocation == nullptr || !allocation->lingers() || !allocation->range.overlaps(range) ||
      contains(allocations_, allocation))
    return;
  // Whatever took its place cannot be meant by launches that were all queued before that.
  const auto took_its_place = [&](const Allocation* other) {
    return other->id != allocation->pool && other->range.overlaps(allocation->range) &&
           std::ranges::all_of(suspects_, [&](const Suspect& suspect) {
             return suspect.launch->call_ns < other->made.time_ns;
           });
  };
  ruled_out_a_successor_ |= std::ranges::any_of(allocations_, took_its_place);
  std::erase_if(allocations_, [&](const Allocation* other) {
    return other->id == allocation->pool || took_its_place(other);
  });
  allocations_.push_back(allocation);
}

void Witness::add_lingering_allocations(AddressRange range) {
  for (const Suspect& suspect : suspects_) {
    for (const Pointer& pointer : suspect.launch->pointers) {
      if (!pointer.dangling) add_if_lingering(pointer.allocation.get(), range);
    }
    for (const AllocationPtr& operand : suspect.launch->operands) add_if_lingering(operand.get(), range);
  }
}

bool Witness::names_an_allocation(const Launch& launch) const {
  return std::ranges::any_of(launch.pointers, [this](const Pointer& pointer) {
    return contains(allocations_, pointer.allocation.get());
  });
}

// Work that left no record may have raised a fault on memory that the only kernel was not given.
bool Witness::may_have_an_unseen_rival() const {
  if (process_.sees_every_call() || suspects_.size() != 1 || allocations_.empty() ||
      allocations_.front()->is_variable)
    return false;
  const Launch& launch = *suspects_.front().launch;
  return launch.habits != nullptr && !names_an_allocation(launch);
}

// A block can hold thousands of allocations, and only those that a launch names can tell the launches apart.
void Witness::add_named_allocations(AddressRange range) {
  for (const Suspect& suspect : suspects_) {
    for (const Pointer& pointer : suspect.launch->pointers) {
      Allocation* allocation = pointer.allocation.get();
      if (allocation != nullptr && allocation->range.overlaps(range) && !contains(allocations_, allocation)) {
        allocations_.push_back(allocation);
      }
    }
  }
}

void Witness::attach_footprint(Launch& launch) {
  if (launch.footprint || launch.habits == nullptr) return;
  if (footprints_.size() == kMostFootprints) footprints_.clear();
  // The same address in another allocation's lifetime is other data.
  uint64_t allocations = 0;
  for (const Pointer& pointer : launch.pointers)
    allocations = allocations * 31 + (pointer.allocation ? pointer.allocation->id : 0);
  const uint64_t shape = HashWords()(launch.work.grid) + 3 * HashWords()(launch.work.block);
  launch.footprint = footprints_.obtain(key_of(launch.name, launch.work.parameters, allocations, shape),
                                        [] { return std::make_shared<Footprint>(); });
}

void Witness::learn_alone(Launch& launch, AddressRange range) {
  if (launch.habits == nullptr || allocations_.empty()) return;
  const Allocation* named = nullptr;
  Pointer* nearest = nullptr;
  for (Pointer& pointer : launch.pointers) {
    if (!contains(allocations_, pointer.allocation.get())) continue;
    // With pointers to two allocations on the page, either may have been used.
    if (named != nullptr && named != pointer.allocation.get()) return;
    named = pointer.allocation.get();
    if (pointer.word.value < range.end && (nearest == nullptr || pointer.word.value > nearest->word.value))
      nearest = &pointer;
  }
  if (named == nullptr) {
    const auto is_variable = [](const Allocation* allocation) { return allocation->is_variable; };
    launch.habits->reaches_unnamed |= std::none_of(allocations_.begin(), allocations_.end(), is_variable);
  }
  launch.habits->strays |= named != nullptr && nearest == nullptr;
  for (Pointer& pointer : launch.pointers) {
    const bool is_nearest =
        nearest != nullptr ? pointer.word.value == nearest->word.value : pointer.allocation.get() == named;
    if (named != nullptr && is_nearest && !std::exchange(pointer.used_alone, true))
      launch.habits->slots[pointer.slot()].used = true;
  }
  if (named != nullptr || allocations_.size() == 1) {
    launch.footprint->faulted_alone[(named != nullptr ? named : allocations_.front())->id].include(range);
  }
}

// If none of the kernels names the allocation, one of them gets there some other way.
void Witness::learn_together() {
  if (allocations_.empty() || allocations_.front()->is_variable) return;
  std::vector<const KernelHabits*> group;
  for (const Suspect& suspect : suspects_) {
    const Launch& launch = *suspect.launch;
    if (launch.habits == nullptr || launch.habits->reaches_unnamed || names_an_allocation(launch)) return;
    if (std::find(group.begin(), group.end(), launch.habits) == group.end()) group.push_back(launch.habits);
  }
  for (const Suspect& suspect : suspects_) {
    auto& groups = suspect.launch->habits->suspected_with;
    if (std::find(groups.begin(), groups.end(), group) != groups.end()) continue;
    // A group of one is never explained by another kernel, so past the limit the suspicion stays.
    if (groups.size() <= kMostSuspectGroups) {
      groups.push_back(groups.size() < kMostSuspectGroups
                           ? group
                           : std::vector<const KernelHabits*>{suspect.launch->habits});
    }
  }
}

const AttributionPtr& Witness::gpu_access(Id device, int64_t seen_ns, Interval raised, AddressRange range,
                                          record::Client client, Sighting sighting) {
  const bool is_listed = timeline_.suspects(device, seen_ns, raised, suspects_);
  if (!is_listed) process_.doubts.add(record::DoubtKind::crowded_gpu);
  // A batch can hold a copy's faults whatever its one address is.
  if (sighting != Sighting::sample) {
    std::erase_if(suspects_,
                  [&](const Suspect& suspect) { return !could_raise(*suspect.launch, client, range); });
  }
  allocations_.clear();
  ruled_out_a_successor_ = false;
  if (sighting == Sighting::near_touch) {
    add_named_allocations(range);
  } else {
    space_.overlapping(range, allocations_);
    add_lingering_allocations(range);
  }

  // Between two pointers, and inside or outside each footprint, the same evidence holds for every page.
  uint64_t region = 0;
  for (const Suspect& suspect : suspects_) {
    Launch& launch = *suspect.launch;
    attach_footprint(launch);
    launch.had_rival |= suspects_.size() > 1 || sighting != Sighting::touched;
    for (Pointer& pointer : launch.pointers) {
      pointer.page_faulted |= range.contains(pointer.word.value);
      if (suspects_.size() == 1 || !contains(allocations_, pointer.allocation.get())) continue;
      region = region * 3 + (pointer.word.value <= range.start ? 1 : pointer.word.value < range.end ? 2 : 0);
    }
    if (suspects_.size() == 1 || !launch.footprint || allocations_.empty()) continue;
    const auto faulted = launch.footprint->faulted_alone.find(allocations_.front()->id);
    if (faulted == launch.footprint->faulted_alone.end()) continue;
    region = region * 3 + (faulted->second.overlaps(range) ? 1 : faulted->second.end <= range.start ? 2 : 0);
  }
  if (suspects_.size() == 1 && sighting != Sighting::near_touch) {
    learn_alone(*suspects_.front().launch, range);
    ++lone_faults_;
    off_time_faults_ += suspects_.front().on_time ? 0 : 1;
  } else if (sighting == Sighting::touched) {
    learn_together();
  }

  key_.assign({region});
  return intern(suspects_,
                {.addresses = range,
                 .best_allocation_link = sighting == Sighting::sample ? Link::sampled
                                         : ruled_out_a_successor_     ? Link::inferred
                                                                      : Link::exact,
                 .best_launch_link = may_have_an_unseen_rival() ? Link::inferred : Link::exact,
                 .no_launch_link = is_listed ? if_recorded(EventKind::launch) : Link::not_recorded});
}

const AttributionPtr& Witness::cpu_access(AddressRange page, std::span<const AttributionPtr> takers,
                                          Link best_launch_link, Link no_launch_link) {
  allocations_.clear();
  space_.overlapping(page, allocations_);
  key_.assign({UINT64_MAX, takers.size()});
  for (const AttributionPtr& taker : takers) key_.push_back(reinterpret_cast<uint64_t>(taker.get()));
  return intern({}, {.takers = {takers.begin(), takers.end()},
                     .addresses = page,
                     .best_launch_link = best_launch_link,
                     .no_launch_link = std::max(no_launch_link, if_recorded(EventKind::launch))});
}

const AttributionPtr& Witness::prefetch(std::span<const Suspect> suspects) {
  allocations_.clear();
  key_.assign({UINT64_MAX - 1});
  return intern(suspects, {.no_launch_link = if_recorded(EventKind::launch)});
}

void Witness::learn_from_end(Launch& launch) {
  if (launch.habits == nullptr || !process_.has_every_fault() || !process_.records(EventKind::migration))
    return;
  if (launch.footprint && !launch.had_rival) launch.footprint->is_whole = true;
  for (const Pointer& pointer : launch.pointers) {
    // Had the kernel touched a page that was on the host, it would have faulted.
    if (!pointer.allocation || pointer.page_faulted || pointer.allocation->reachable_in_place ||
        pointer.allocation->made.kind != record::MemoryKind::managed ||
        residency_.side(pointer.word.value) != Side::host) {
      continue;
    }
    launch.habits->strays |= pointer.used_alone;
    ++launch.habits->slots[pointer.slot()].unused_launches;
  }
}

}  // namespace uvmprof::analysis

#include "analysis/link/access_learning.hpp"

namespace uvmprof::analysis {

constexpr size_t kMostSuspectGroups = 16;

void learn_from_lone_fault(Launch& launch, AddressRange page, const AllocationList& allocations) {
  if (launch.access_model == nullptr || allocations.empty()) return;
  const Allocation* named = nullptr;
  PointerArgument* nearest = nullptr;
  for (PointerArgument& pointer : launch.pointers) {
    if (!contains(allocations, pointer.allocation.get())) continue;
    // With pointers to two allocations on the page, either may have been used.
    if (named != nullptr && named != pointer.allocation.get()) return;
    named = pointer.allocation.get();
    if (pointer.word.value < page.end && (nearest == nullptr || pointer.word.value > nearest->word.value))
      nearest = &pointer;
  }
  if (named == nullptr) {
    const auto is_variable = [](const Allocation* allocation) { return allocation->is_variable; };
    launch.access_model->reaches_unnamed |= std::none_of(allocations.begin(), allocations.end(), is_variable);
  }
  launch.access_model->goes_below_pointer |= named != nullptr && nearest == nullptr;
  for (PointerArgument& pointer : launch.pointers) {
    const bool is_nearest =
        nearest != nullptr ? pointer.word.value == nearest->word.value : pointer.allocation.get() == named;
    if (named != nullptr && is_nearest && !std::exchange(pointer.used_alone, true))
      launch.access_model->slots[pointer.slot()].used = true;
  }
  if (named != nullptr || allocations.size() == 1) {
    launch.footprint->faulted_alone[(named != nullptr ? named : allocations.front())->id].include(page);
  }
}

// If none of the kernels names the allocation, one of them gets there some other way.
void learn_from_shared_fault(std::span<const RunningLaunch> running, const AllocationList& allocations) {
  if (allocations.empty() || allocations.front()->is_variable) return;
  std::vector<const KernelAccessModel*> group;
  for (const RunningLaunch& one : running) {
    const Launch& launch = *one.launch;
    if (launch.access_model == nullptr || launch.access_model->reaches_unnamed ||
        points_into_any(launch, allocations))
      return;
    if (std::find(group.begin(), group.end(), launch.access_model) == group.end())
      group.push_back(launch.access_model);
  }
  for (const RunningLaunch& one : running) {
    auto& groups = one.launch->access_model->suspected_with;
    if (std::find(groups.begin(), groups.end(), group) != groups.end()) continue;
    // The list is bounded. Its last group is the kernel alone, which keeps it under suspicion for good.
    if (groups.size() <= kMostSuspectGroups) {
      groups.push_back(groups.size() < kMostSuspectGroups
                           ? group
                           : std::vector<const KernelAccessModel*>{one.launch->access_model});
    }
  }
}

void learn_from_end(Launch& launch, const Residency& residency) {
  if (launch.access_model == nullptr) return;
  if (launch.footprint && !launch.had_rival) launch.footprint->is_whole = true;
  for (const PointerArgument& pointer : launch.pointers) {
    // Had the kernel touched a page that was on the host, it would have faulted.
    if (!pointer.allocation || pointer.page_faulted || pointer.allocation->reachable_in_place ||
        pointer.allocation->made.kind != record::MemoryKind::managed ||
        residency.side(pointer.word.value) != Side::host) {
      continue;
    }
    launch.access_model->goes_below_pointer |= pointer.used_alone;
    ++launch.access_model->slots[pointer.slot()].unused_launches;
  }
}

}  // namespace uvmprof::analysis

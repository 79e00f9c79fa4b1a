// Learns how kernels use their pointers, from the faults that leave no doubt.
//
// A fault with one running kernel shows which parameter it went through, or that it went through none. A page
// that is still on the host when a kernel ends shows that the kernel did not touch it. attribution.hpp uses
// both to choose among kernels that run together.
#pragma once

#include "analysis/link/residency.hpp"
#include "analysis/link/timeline.hpp"

namespace uvmprof::analysis {

using AllocationList = std::vector<Allocation*>;

inline bool contains(const AllocationList& allocations, const Allocation* wanted) {
  return std::ranges::find(allocations, wanted) != allocations.end();
}

inline bool points_into_any(const Launch& launch, const AllocationList& allocations) {
  return std::ranges::any_of(launch.pointers, [&](const PointerArgument& pointer) {
    return contains(allocations, pointer.allocation.get());
  });
}

// Each takes the allocations on the page that faulted.
void learn_from_lone_fault(Launch& launch, AddressRange page, const AllocationList& allocations);
void learn_from_shared_fault(std::span<const RunningLaunch> running, const AllocationList& allocations);

// Call when a launch ends, before any later event. It needs every fault and migration.
void learn_from_end(Launch& launch, const Residency& residency);

}  // namespace uvmprof::analysis

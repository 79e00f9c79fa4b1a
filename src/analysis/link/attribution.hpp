// Whom a fault or a migration belongs to.
//
// The candidates are fixed when the event is linked, by time and address alone. The choice among them is put
// off until the rows are grouped and written, so that it can use what kernels were seen to do later too.
// Events with the same candidates share one Attribution.
#pragma once

#include <optional>

#include "analysis/link/launch.hpp"

namespace uvmprof::analysis {

// From the surest to the least sure.
enum class Link : uint8_t { exact, inferred, sampled, ambiguous, none, not_recorded };

inline const char* word(Link link) {
  constexpr std::array kWords{"exact", "inferred", "sampled", "ambiguous", "none", "not_recorded"};
  return kWords[static_cast<size_t>(link)];
}

// Why a launch was kept as a candidate, or ruled out. `word` gives _candidates.evidence.
enum class Evidence : uint8_t {
  // Kept
  only_candidate,
  points_into,   // a parameter points into the allocation, and no rival's is nearer below the address
  range_covers,  // a copy, memset or prefetch of that address
  arguments_unknown,
  may_reach_indirectly,  // the kernel has reached memory that its parameters do not name
  touched_when_alone,    // with the same parameters, it faulted there when it ran alone
  took_page,             // for a CPU fault: it may have taken the page from the host
  // Ruled out
  no_pointer,
  unused_pointer,  // its pointer there is one that the kernel has been seen to leave untouched
  farther_pointer,
  untouched_when_alone,
  not_running,  // only within the clocks' tolerance of the time at which the fault was raised
};

inline const char* word(Evidence evidence) {
  constexpr std::array kWords{"only_candidate",    "points_into",          "range_covers",
                              "arguments_unknown", "may_reach_indirectly", "touched_when_alone",
                              "took_page",         "no_pointer",           "unused_pointer",
                              "farther_pointer",   "untouched_when_alone", "not_running"};
  return kWords[static_cast<size_t>(evidence)];
}

struct Candidate {
  LaunchPtr launch;
  bool on_time = true;
  Evidence evidence = Evidence::only_candidate;

  bool is_kept() const { return evidence < Evidence::no_pointer; }
};

struct Verdict {
  Allocation* allocation = nullptr;
  Link allocation_link = Link::none;
  Launch* launch = nullptr;
  Link launch_link = Link::none;
  Id stream = 0;
  Link stream_link = Link::none;
  Id range = 0;
  std::vector<Allocation*> possible_allocations;
};

struct Attribution {
  std::vector<AllocationPtr> allocations;
  std::vector<Candidate> launches;
  // For a CPU fault, the launches come from whatever took the page away.
  std::vector<std::shared_ptr<Attribution>> takers;
  AddressRange addresses{};

  // The best that each link can be, and what it is with no candidate.
  Link best_allocation_link = Link::exact;
  Link best_launch_link = Link::exact;
  Link no_allocation_link = Link::none;
  Link no_launch_link = Link::none;

  std::optional<Verdict> verdict;
  Id candidate_set = 0;
};

using AttributionPtr = std::shared_ptr<Attribution>;

// Decides, the first time that it is called. Without `trusts_clocks`, on_time is not used as evidence.
const Verdict& settle(Attribution& attribution, bool trusts_clocks);

}  // namespace uvmprof::analysis

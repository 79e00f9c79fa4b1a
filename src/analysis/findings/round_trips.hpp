#pragma once

#include <vector>

#include "analysis/findings/traffic.hpp"

namespace uvmprof::analysis::findings {

// Pages that leave a GPU and come back to it, at least twice.
struct RoundTrips {
  int64_t count = 0;
  int64_t distinct_bytes = 0;
  std::vector<const Visit*> legs;    // the visits that make them
  std::vector<const Visit*> others;  // the rest that moved something
};

RoundTrips find_round_trips(const std::vector<Visit>& visits);

inline bool is_refetch(const Visit& visit) { return visit.refetched_bytes * 2 > visit.bytes; }

}  // namespace uvmprof::analysis::findings

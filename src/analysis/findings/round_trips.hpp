// Pages that leave a GPU and come back to it, at least twice.
//
// The linker counts the bytes of each move that had left that GPU before, and those of them that come back
// for the first time. The ratio is the number of round trips:
//
//   to the GPU    8 MiB        8 MiB (first time back) 8 MiB (back again)       16 / 8 = 2 round trips
//   to the host         8 MiB                   8 MiB                   8 MiB
//
// A program that streams through a buffer moves as much, and brings nothing back.
#pragma once

#include "analysis/findings/history.hpp"

namespace uvmprof::analysis::findings {

struct RoundTrips {
  int64_t count = 0;
  int64_t distinct_bytes = 0;
  Moves legs;
};

// The moves that make no round trip, and moved something, go to `one_way`.
RoundTrips find_round_trips(const std::vector<Move>& moves, Moves& one_way);

// Whether the host's faults and source lines show only reads. The driver maps a page writable even after a
// read fault, so only the source can tell `x[i] += 1` from a lookup.
bool host_only_reads(const Context& context, AllocationId buffer, const Moves& legs);

}  // namespace uvmprof::analysis::findings

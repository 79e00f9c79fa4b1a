// The single hints that would have spared a recorded process its faults.
//
// A buffer's history is a series of stays on the host and on a GPU. Each stay that began with faults needs
// one prefetch of all that faulted during it, however many launches or host lines shared the faulting:
//
//   calls    launch 1     launch 2     wait    host code     launch 3
//   faults   x[0, 4 MiB)  x[4, 8 MiB)          x[0, 8 MiB)   x[0, 8 MiB)
//   hints    ^ to_gpu x[0, 8 MiB)         ^ to_host          ^ to_gpu
//
// A run's checkpoints are its launches and waits, numbered so that every run can time the same span.
#pragma once

#include "analysis/plan/call_sequence.hpp"
#include "base/range.hpp"

namespace uvmprof::analysis {

struct PlannedHint {
  record::HintAction action{};
  AllocationId allocation_id;
  const Call* trigger = nullptr;
  const Wait* wait = nullptr;  // the one that it follows, if any
  std::vector<Range> ranges;   // addresses, in order
  Range checkpoints;           // of the run, between which it both costs and saves
  Range fault_times;
};

// The share of the time between its checkpoints that a fix has to save.
inline constexpr double kLeastGain = 0.02;

inline constexpr Range kWholeRun{0, INT64_MAX};

// They point into the sequence.
std::vector<PlannedHint> plan_hints(profile::Catalog& catalog, ProcessId process_id,
                                    const CallSequence& sequence);

// The same addresses or checkpoints, in order, with gaps up to `gap` closed.
std::vector<Range> merged(std::vector<Range> ranges, int64_t gap);

}  // namespace uvmprof::analysis

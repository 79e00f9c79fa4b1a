// The single hints that would have spared a recorded process its faults.
#pragma once

#include "analysis/findings/range.hpp"
#include "analysis/plan/itinerary.hpp"

namespace uvmprof::analysis {

using findings::Range;

struct Need {
  record::HintAction action{};
  int64_t allocation_id = 0;
  const Step* trigger = nullptr;
  const Wait* wait = nullptr;  // the one that it follows, if any
  std::vector<Range> ranges;   // addresses, in order
  Range moments;               // of the run, between which it both costs and saves
  Range fault_times;
};

// The share of the time between its moments that a fix has to save.
inline constexpr double kLeastGain = 0.02;

inline constexpr Range kWholeRun{0, INT64_MAX};

// They point into the itinerary.
std::vector<Need> find_needs(store::Catalog& catalog, int64_t process_id, const Itinerary& itinerary);

// The same addresses or moments, in order, with gaps up to `gap` closed.
std::vector<Range> merged(std::vector<Range> ranges, int64_t gap);

}  // namespace uvmprof::analysis

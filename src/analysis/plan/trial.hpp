// Decides by measurement which fixes to keep, in as few runs as the noise allows.
#pragma once

#include <functional>
#include <optional>

#include "analysis/plan/proposal.hpp"
#include "record/plan_outcome.hpp"

namespace uvmprof::analysis {

inline constexpr int64_t kLeastRounds = 3;

// The times of one run.
struct RunTimes {
  int64_t span_ns = 0;
  std::vector<int64_t> timed_span_ns;  // of each fix
};

RunTimes times_of(const Proposal& proposal, const record::PlanOutcome& outcome);

// The Hodges-Lehmann estimate of the time saved, with its 90% interval. A stray slow run moves neither far.
struct Gain {
  int64_t plain_ns = 0;  // medians
  int64_t hinted_ns = 0;
  int64_t saved_ns = 0;
  int64_t low_ns = 0;
  int64_t high_ns = 0;

  double speedup() const {
    return hinted_ns > 0 ? static_cast<double>(plain_ns) / static_cast<double>(hinted_ns) : 1;
  }
};

Gain gain_of(const std::vector<int64_t>& plain_ns, const std::vector<int64_t>& hinted_ns);

struct Trial {
  std::vector<Gain> gains;       // of each fix, over its timed_spans
  std::vector<size_t> combined;  // the fixes that helped, and were then timed together
  std::vector<size_t> kept;      // of the fixes
  std::optional<Gain> whole;  // of the span, with the fixes that helped; they are not kept if that is slower
  int64_t plain_ns = 0;
  int64_t runs = 0;

  double speedup() const { return kept.empty() ? 1 : whole->speedup(); }
};

// Runs the program once, with those fixes.
using Runner = std::function<RunTimes(std::span<const size_t> fixes)>;

int64_t least_runs(const Proposal& proposal);
int64_t most_runs(const Proposal& proposal, int64_t most_rounds);

Trial run_trial(const Proposal& proposal, int64_t most_rounds, const Runner& run);

// What in the run differed from the plan, a sentence each.
struct Mismatch {
  std::string message;
  bool is_fatal = false;  // hints had nowhere to go, as opposed to going to calls that may be others
};

std::vector<Mismatch> mismatches(const record::Plan& plan, const record::PlanOutcome& outcome);

}  // namespace uvmprof::analysis

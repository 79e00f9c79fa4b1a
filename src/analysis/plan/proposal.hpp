// The plan that a profile suggests, in parts that can be measured and dropped one by one.
#pragma once

#include <span>

#include "analysis/plan/edits.hpp"

namespace uvmprof::analysis {

struct ProposedFix {
  std::string summary;
  std::vector<record::Plan::Hint> hints;
  // The checkpoints of a run between which it acts. Those of two prefetching fixes never overlap, so one run
  // measures them all.
  std::vector<Range> timed_spans;
  bool is_advice = false;  // which acts all through a run
  std::vector<Edit> edits;
};

struct Proposal {
  record::Plan places;  // every fix's sites and buffers, and no hints
  std::vector<ProposedFix> fixes;
  int64_t launches = 0;

  // With every site, so that any two runs do the same bookkeeping.
  record::Plan plan_with(std::span<const size_t> chosen) const;
};

Proposal propose(const store::Database& database);

// The same plan, less the sites and buffers that no hint uses.
record::Plan pruned(const record::Plan& plan);

}  // namespace uvmprof::analysis

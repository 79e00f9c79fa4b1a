// Hands a plan to the collector, for `try` and for `run --apply`.
#pragma once

#include "base/handles.hpp"
#include "record/plan_outcome.hpp"
#include "run/environment.hpp"

namespace uvmprof::cli {

// Throws Error if the file is not a plan.
record::Plan read_plan(const std::string& path);

// The two files of one run. They have no names, so nothing is left behind however uvmprof ends.
class AppliedPlan {
 public:
  explicit AppliedPlan(const record::Plan& plan);

  // What to set in the program.
  run::Environment environment() const;
  const record::PlanOutcome& outcome() const {
    return *reinterpret_cast<const record::PlanOutcome*>(mapping_.data());
  }

  // "3 hints injected; 1 left out during stream capture"
  std::string results_text() const;
  bool left_out_hints() const;

 private:
  FileDescriptor plan_;
  FileDescriptor outcome_;
  Mapping mapping_;
};

// To standard error: what was injected, and how the program differed from the plan.
void print_outcome(const record::Plan& plan, const AppliedPlan& applied);

}  // namespace uvmprof::cli

// What `try` prints.
#pragma once

#include "analysis/plan/trial.hpp"

namespace uvmprof::cli {

struct TrialReport {
  const analysis::Proposal& proposal;
  const analysis::Trial& trial;  // with no runs, the fixes are shown as they were proposed
  std::optional<std::string> plan_path;
  std::string command;
};

void print_trial(const TrialReport& report);
void print_trial_json(const TrialReport& report);

}  // namespace uvmprof::cli

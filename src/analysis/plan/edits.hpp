// The source lines that do what some hints do.
#pragma once

#include <span>

#include "analysis/plan/planned_hints.hpp"

namespace uvmprof::analysis {

struct Edit {
  std::string file;  // empty, as the line is 0, without debug information
  int64_t line = 0;
  bool goes_before = false;  // the statement on that line; otherwise after it
  std::string place;         // "before the launch at add.cu:20"
  std::string source_text;
  std::string code;
};

// The hints are in the order of their triggers.
std::vector<Edit> edits_for(profile::Catalog& catalog, const CallSequence& sequence,
                            std::span<const PlannedHint* const> hints);

}  // namespace uvmprof::analysis

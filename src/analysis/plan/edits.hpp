// The source lines that do what some hints do.
#pragma once

#include <span>

#include "analysis/plan/needs.hpp"

namespace uvmprof::analysis {

struct Edit {
  std::string file;  // empty, as the line is 0, without debug information
  int64_t line = 0;
  bool goes_before = false;  // the statement on that line; otherwise after it
  std::string place;         // "before the launch at add.cu:20"
  std::string source_text;
  std::string code;
};

// The needs are in the order of their triggers.
std::vector<Edit> edits_for(store::Catalog& catalog, const Itinerary& itinerary,
                            std::span<const Need* const> needs);

}  // namespace uvmprof::analysis

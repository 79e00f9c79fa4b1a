#pragma once

#include <vector>

#include "analysis/compare/figures.hpp"

namespace uvmprof::analysis::compare {

// Compares each profile with the first. Their labels are their paths; messages call them A, B and so on.
Comparison compare_profiles(std::vector<Figures> profiles);

}  // namespace uvmprof::analysis::compare

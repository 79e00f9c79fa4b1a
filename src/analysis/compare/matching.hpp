#pragma once

#include <span>
#include <vector>

#include "analysis/compare/figures.hpp"

namespace uvmprof::analysis::compare {

// The same scope's entry in each profile; null where a profile lacks it.
using Match = std::vector<const Entry*>;

// Finds which entries are the same allocation site, kernel or host line, although lines may have moved and
// statements may have been edited. Every entry is in exactly one match.
std::vector<Match> match_entries(std::span<const Figures* const> profiles);

}  // namespace uvmprof::analysis::compare

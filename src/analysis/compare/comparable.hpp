// Which figures of two profiles may be set side by side, and what a reader should know first.
#pragma once

#include <string>
#include <vector>

#include "analysis/compare/figures.hpp"

namespace uvmprof::analysis::compare {

// Why the profile has no such figure; empty if it has.
std::string why_missing(const Figures& figures, Scope scope, size_t metric);

// Why the two profiles' figures cannot be set side by side; empty if they can.
std::string why_incomparable(const Figures& first, const Figures& second, Scope scope, size_t metric);

// Why the profile's figure is only a lower bound; null if it is exact.
const profile::Doubt* doubt_about(const Figures& figures, size_t metric);

// Differences of workload or platform that a reader should weigh, as sentences.
std::vector<std::string> comparison_warnings(const Figures& first, const Figures& second);

// What limits one profile's figures, as sentences.
std::vector<std::string> profile_warnings(const Figures& figures);

}  // namespace uvmprof::analysis::compare

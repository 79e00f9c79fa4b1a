#pragma once

#include "analysis/compare/figures.hpp"
#include "analysis/compare/rules.hpp"

namespace uvmprof::analysis::compare {

enum class NoRangeAmount { no_range_fits, events_omitted };

// The rule's metric inside the NVTX ranges that fit it, in the worst repeat.
std::variant<int64_t, NoRangeAmount> amount_in_ranges(const store::Database& profile, const Repeats& repeats,
                                                      const Rule& rule);

}  // namespace uvmprof::analysis::compare

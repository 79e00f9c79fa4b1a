#pragma once

#include <span>

#include "analysis/totals/rollup.hpp"
#include "store/database.hpp"

namespace uvmprof::analysis::totals {

// Adds a summand view's rows to the rollups whose keys it has, and to temp.summed_parts.
void add_summands(const store::Database& database, const std::string& view, Processes& processes,
                  std::span<Rollup> rollups);

}  // namespace uvmprof::analysis::totals

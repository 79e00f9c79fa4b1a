#pragma once

#include "store/database.hpp"

namespace uvmprof::analysis {

// Derives, from the linked tables of all runs, everything else that a profile holds: indexes, totals,
// findings and crash verdicts. Call it once, last.
void conclude(store::Database& database);

}  // namespace uvmprof::analysis

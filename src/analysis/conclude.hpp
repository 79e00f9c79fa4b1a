#pragma once

#include "profile/file.hpp"
#include "store/database.hpp"

namespace uvmprof::analysis {

// Derives, from the linked tables of all runs, everything else that a profile holds: indexes, totals,
// findings and crash verdicts. Call it once, last. A stage that fails is undone and leaves a row in `doubts`.
void conclude(store::Database& database);

// Gives the linked profile its name first, so that no failure in concluding can lose it.
void publish_and_conclude(profile::NewProfile& profile);

// Throws Error if a stage failed.
void require_conclusion(profile::NewProfile& profile);

}  // namespace uvmprof::analysis

#pragma once

#include "store/database.hpp"

namespace uvmprof::analysis {

// Fills _totals and temp.summed_parts from the summand views of schema/totals/, which must have been run.
void add_totals(store::Database& database);

}  // namespace uvmprof::analysis

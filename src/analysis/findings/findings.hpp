#pragma once

#include "store/database.hpp"

namespace uvmprof::analysis::findings {

// Fills the tables behind the views findings and finding_allocations, in place of what they held.
void add_findings(store::Database& database);

}  // namespace uvmprof::analysis::findings

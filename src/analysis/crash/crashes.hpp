#pragma once

#include "store/database.hpp"

namespace uvmprof::analysis::crash {

// Fills the tables behind the views crashes, crash_suspects and warnings, in place of what they held.
void explain_crashes(store::Database& database);

}  // namespace uvmprof::analysis::crash

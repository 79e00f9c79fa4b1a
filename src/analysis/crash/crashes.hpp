#pragma once

#include "profile/warning.hpp"

namespace uvmprof::analysis::crash {

struct CrashesAndWarnings {
  std::vector<profile::Crash> crashes;     // at most one for each process
  std::vector<profile::Warning> warnings;  // by process, then by time
};

CrashesAndWarnings find_crashes(profile::Catalog& catalog);

// Fills the tables behind the views crashes, crash_suspects and warnings, in place of what they held.
void explain_crashes(store::Database& database);

}  // namespace uvmprof::analysis::crash

#pragma once

#include "run/journal_follower.hpp"
#include "run/program.hpp"

namespace uvmprof::run {

// Follows the journal until the started program, and every recorded process that outlives it, has ended.
void supervise(Program& program, JournalFollower& follower);

}  // namespace uvmprof::run

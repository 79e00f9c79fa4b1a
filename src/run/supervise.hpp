#pragma once

#include "run/journal_follower.hpp"
#include "run/program.hpp"

namespace uvmprof::run {

// Follows the journal until the started program, and every recorded process that outlives it, has ended.
// If following throws, the program is still waited for before the error is passed on.
void supervise(Program& program, JournalFollower& follower);

}  // namespace uvmprof::run

#pragma once

namespace uvmprof::cupti {

// Notes the address and stack of each SIGSEGV and SIGBUS, then lets it take the course that it would have.
// A handler that the program installs later replaces this one.
void watch_signals();

}  // namespace uvmprof::cupti

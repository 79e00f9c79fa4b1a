#pragma once

#include <cerrno>

#include "collector/recorder.hpp"

namespace uvmprof::collector {

// Set while a thread is inside the collector, so that the collector's own calls are not recorded.
inline thread_local bool inside_collector = false;

// Every way into the collector goes through this. No exception gets out, and errno is left as it was.
template <typename Body>
void guarded(const Recorder& recorder, Body&& body) noexcept {
  if (inside_collector || recorder.is_inherited()) return;
  const int program_errno = errno;
  inside_collector = true;
  try {
    body();
  } catch (...) {
    if (recorder.has_journal()) ++recorder.journal().status().lost_records;
  }
  inside_collector = false;
  errno = program_errno;
}

}  // namespace uvmprof::collector

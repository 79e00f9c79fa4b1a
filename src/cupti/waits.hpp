// The ways in which the host learns that work has finished.
#pragma once

#include <atomic>

#include "cupti/streams.hpp"

namespace uvmprof::cupti {

// Journals that the call, which is returning, has waited for what was launched on `stream` before it.
void record_wait(const Call& call, StreamId stream);

// Set by each launch, so that a loop of queries does not journal a possible wait each time.
inline std::atomic<bool> launched_since_possible_wait = false;

// See record::PossibleWait.
void record_possible_wait();

// For a call that is newer than this build, as it returns.
void record_unknown_call(CUpti_CallbackId id, const char* name);

}  // namespace uvmprof::cupti

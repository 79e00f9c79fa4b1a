// What a program says about itself: named ranges of time, and named blocks of memory.
#pragma once

#include <cstdint>
#include <string_view>

#include "collector/collector.hpp"

namespace uvmprof::collector {

// Runs `body(thread)`. It is the way into the collector for calls that may come before CUDA has loaded it.
template <typename Body>
void annotate(Body&& body) noexcept {
  if (recording_collector() == nullptr) {
    const int program_errno = errno;
    start_recording();
    errno = program_errno;
  }
  with_collector([&](Collector& collector) { body(this_thread(collector)); });
}

inline std::string_view text_or_empty(const char* text) { return text == nullptr ? "" : text; }

void record_block(ThreadState& thread, uint64_t address, uint64_t bytes, std::string_view name,
                  std::string_view api, record::StackId stack);
void record_block_end(ThreadState& thread, uint64_t address, record::StackId stack);

}  // namespace uvmprof::collector

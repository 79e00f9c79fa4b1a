// What a program says about itself: named ranges of time, and named blocks of memory.
#pragma once

#include <cstdint>
#include <string_view>

#include "cupti/call_stacks.hpp"
#include "cupti/recorder.hpp"

namespace uvmprof::cupti {

// The way into the collector for calls that may come before CUDA has loaded it.
template <typename Body>
void annotate(Body&& body) noexcept {
  if (!is_recording()) {
    const int program_errno = errno;
    start_recorder();
    errno = program_errno;
  }
  guarded(body);
}

inline std::string_view text_or_empty(const char* text) { return text == nullptr ? "" : text; }

// Ranges nest within one thread and one domain, which is any address. Both give the range's depth there,
// or -1 if there is none to pop.
int push_range(const void* domain, std::string_view name);
int pop_range(const void* domain);

// A range that any thread may end.
uint64_t start_range(std::string_view name);
void end_range(uint64_t handle);

void record_block(uint64_t address, uint64_t bytes, std::string_view name, std::string_view api,
                  record::StackId stack = current_stack());
void record_block_end(uint64_t address, record::StackId stack = current_stack());

}  // namespace uvmprof::cupti

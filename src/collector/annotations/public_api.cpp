// What include/uvmprof.h and the Python module look up. Copies of those live in users' projects, so these
// signatures never change.
#include "collector/annotations/annotations.hpp"

using namespace uvmprof::collector;

namespace {
const char kDomain = 0;
}

extern "C" {

void uvmprof_record_block(const void* address, size_t bytes, const char* name) {
  annotate([&](ThreadState& thread) {
    record_block(thread, reinterpret_cast<uint64_t>(address), bytes, text_or_empty(name), "pool block",
                 thread.stacks.current());
  });
}

void uvmprof_record_release(const void* address) {
  annotate([&](ThreadState& thread) {
    record_block_end(thread, reinterpret_cast<uint64_t>(address), thread.stacks.current());
  });
}

void uvmprof_record_push(const char* name) {
  annotate([&](ThreadState& thread) { thread.ranges.push(&kDomain, text_or_empty(name)); });
}

void uvmprof_record_pop() {
  annotate([](ThreadState& thread) { thread.ranges.pop(&kDomain); });
}

}  // extern "C"

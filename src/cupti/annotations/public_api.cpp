// What include/uvmprof.h and the Python module look up. Copies of those live in users' projects, so these
// signatures never change.
#include "cupti/annotations/annotations.hpp"

using namespace uvmprof::cupti;

namespace {
const char kDomain = 0;
}

extern "C" {

void uvmprof_record_block(const void* address, size_t bytes, const char* name) {
  annotate(
      [&] { record_block(reinterpret_cast<uint64_t>(address), bytes, text_or_empty(name), "pool block"); });
}

void uvmprof_record_release(const void* address) {
  annotate([&] { record_block_end(reinterpret_cast<uint64_t>(address)); });
}

void uvmprof_record_push(const char* name) {
  annotate([&] { push_range(&kDomain, text_or_empty(name)); });
}

void uvmprof_record_pop() {
  annotate([] { pop_range(&kDomain); });
}

}  // extern "C"

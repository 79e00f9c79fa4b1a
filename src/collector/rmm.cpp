#include "collector/rmm.hpp"

#include "collector/annotations/annotations.hpp"

namespace uvmprof::collector {
namespace {

// The start of an rmm::device_buffer.
struct DeviceBuffer {
  const void* data;
};

void* original_allocate = nullptr;
void* original_deallocate = nullptr;

// RMM's exceptions pass through, and the collector's own C++ runtime cannot clean up for them.
void allocate(DeviceBuffer* buffer, size_t bytes) {
  reinterpret_cast<decltype(&allocate)>(original_allocate)(buffer, bytes);
  with_collector([&](Collector& collector) {
    ThreadState& thread = this_thread(collector);
    record_block(thread, address_of(buffer->data), bytes, "", "pool block", thread.stacks.current());
  });
}

// The end is recorded first, since another thread may reuse the block at once.
void deallocate(DeviceBuffer* buffer) {
  with_collector(
      [&](Collector& collector) { record_block_end(this_thread(collector), address_of(buffer->data), {}); });
  reinterpret_cast<decltype(&deallocate)>(original_deallocate)(buffer);
}

}  // namespace

void Rmm::hook_library_in(std::span<const uint64_t> return_addresses) {
  const auto library = library_.first_seen_in(return_addresses);
  if (!library) return;
  redirect_call(*library, "_ZN3rmm13device_buffer16deallocate_asyncEv", deallocate, original_deallocate);
  redirect_call(*library, "_ZN3rmm13device_buffer14allocate_asyncEm", allocate, original_allocate);
}

}  // namespace uvmprof::collector

// Kokkos loads the library that KOKKOS_TOOLS_LIBS names. A View's label names its memory, and the labels of
// regions and kernels become ranges.
#include "collector/annotations/annotations.hpp"
#include "collector/driver_api.hpp"

using namespace uvmprof::collector;

namespace {

// As in Kokkos_Profiling_C_Interface.h.
struct SpaceHandle {
  char name[64];
};
struct ToolSettings {
  bool requires_global_fencing;
};

const char kKokkosDomain = 0;

void push(const char* label) {
  annotate([&](ThreadState& thread) { thread.ranges.push(&kKokkosDomain, text_or_empty(label)); });
}

void pop() {
  annotate([](ThreadState& thread) { thread.ranges.pop(&kKokkosDomain); });
}

// For a View, Kokkos reports where its header starts but only the size of its data.
uint64_t with_header(uint64_t address, uint64_t bytes) {
  constexpr uint64_t kLargestHeaderBytes = 256;
  CUdeviceptr start = 0;
  size_t allocated = 0;
  const bool is_whole = UVMPROF_DRIVER(cuMemGetAddressRange, &start, &allocated, address) == CUDA_SUCCESS &&
                        start == address && allocated - bytes <= kLargestHeaderBytes;
  return is_whole ? allocated : bytes;
}

}  // namespace

extern "C" {

// By default Kokkos waits for the GPU around every kernel once a tool is loaded.
void kokkosp_request_tool_settings(uint32_t /*count*/, ToolSettings* settings) {
  settings->requires_global_fencing = false;
}

void kokkosp_allocate_data(SpaceHandle space, const char* label, const void* data, uint64_t bytes) {
  annotate([&](ThreadState& thread) {
    const auto address = reinterpret_cast<uint64_t>(data);
    if (std::string_view(space.name, sizeof space.name).starts_with("Cuda"))
      bytes = with_header(address, bytes);
    record_block(thread, address, bytes, text_or_empty(label), "Kokkos", thread.stacks.current());
  });
}

void kokkosp_deallocate_data(SpaceHandle /*space*/, const char* /*label*/, const void* data,
                             uint64_t /*bytes*/) {
  annotate([&](ThreadState& thread) {
    record_block_end(thread, reinterpret_cast<uint64_t>(data), thread.stacks.current());
  });
}

void kokkosp_push_profile_region(const char* label) { push(label); }
void kokkosp_pop_profile_region() { pop(); }

void kokkosp_begin_parallel_for(const char* label, uint32_t /*device*/, uint64_t* /*id*/) { push(label); }
void kokkosp_begin_parallel_reduce(const char* label, uint32_t /*device*/, uint64_t* /*id*/) { push(label); }
void kokkosp_begin_parallel_scan(const char* label, uint32_t /*device*/, uint64_t* /*id*/) { push(label); }
void kokkosp_end_parallel_for(uint64_t /*id*/) { pop(); }
void kokkosp_end_parallel_reduce(uint64_t /*id*/) { pop(); }
void kokkosp_end_parallel_scan(uint64_t /*id*/) { pop(); }

}  // extern "C"

// Each scenario of the tour uses one corner of the CUDA API and prints what really happened, as one JSON
// object a line. tests/gpu/test_api_tour.py holds a profile against those lines.
#pragma once

#include <string>

#include "device.cuh"
#include "managed.hpp"

// One driver block, so that a fault on one buffer never moves another.
constexpr size_t buffer_bytes = 2 * MiB;
constexpr size_t buffer_ints = buffer_bytes / sizeof(int);

// A small grid leaves room for other kernels.
constexpr unsigned blocks = 8;
constexpr unsigned threads = 256;

__device__ inline void increment(int* data, size_t n) {
  for (size_t i = thread_index(); i < n; i += thread_count()) data[i] += 1;
}

// The tag gives each use a kernel name of its own. The wait lets a launch overlap its neighbours.
template <int Tag>
__global__ void touch(int* data, size_t n, unsigned wait_us) {
  spin(wait_us);
  increment(data, n);
}

template <int Tag>
std::string touch_name() {
  return "touch<" + std::to_string(Tag) + ">";
}

inline size_t number(const void* address) { return reinterpret_cast<size_t>(address); }

// An allocation made on `line`; with line 0 it has none to check.
inline void truth_allocation(const char* name, const char* kind, const void* address, size_t bytes,
                             int line = __builtin_LINE()) {
  std::printf(
      R"({"fact": "allocation", "name": "%s", "kind": "%s", "address": %zu, "bytes": %zu, "line": %d})"
      "\n",
      name, kind, number(address), bytes, line);
}

// On the GPU, this range is touched only by the `nth` launch of `kernel`.
inline void truth_kernel(const std::string& kernel, const void* address, size_t bytes, int nth = 0) {
  std::printf(R"({"fact": "kernel", "kernel": "%s", "nth": %d, "address": %zu, "bytes": %zu})"
              "\n",
              kernel.c_str(), nth, number(address), bytes);
}

// On the GPU, only a launch of this kind touches the range. CUDA may do so without a fault.
inline void truth_operation(const char* kind, const void* address, size_t bytes) {
  std::printf(R"({"fact": "operation", "kind": "%s", "address": %zu, "bytes": %zu})"
              "\n",
              kind, number(address), bytes);
}

// On the host, only the next line touches this buffer.
inline void truth_next_line(const char* name, const void* buffer, int line = __builtin_LINE()) {
  std::printf(R"({"fact": "block", "name": "%s", "address": %zu, "bytes": %zu, "line": %d})"
              "\n",
              name, number(buffer), buffer_bytes, line + 1);
}

inline void truth_value(const char* name, size_t value) {
  std::printf(R"({"fact": "value", "name": "%s", "value": %zu})"
              "\n",
              name, value);
}

// Managed memory whose pages are on the host and hold zeroes, so that a kernel faults and migrates.
TRANSPARENT int* host_buffer(size_t bytes = buffer_bytes) {
  int* buffer;
  guarded_malloc_managed(&buffer, bytes);
  std::memset(buffer, 0, bytes);
  return buffer;
}

inline void expect_all(const int* data, size_t n, int value) {
  for (size_t i = 0; i < n; i += ints_per_page) expect(data[i] == value);
}

void launch_apis();
void struct_arguments();
void host_threads();
void event_sync();

void graph_capture();
void graph_nodes();
void graph_set_params();
void graph_update();
void graph_long();

void cuda_copies();
void libc_copies();
void system_calls();
void hints();

void address_reuse();
void shared_page();
void async_allocations();
void managed_pool();
void pinned_memory();
void device_reset();
void self_kill();

void direct_waits();
void indirect_waits();

void conditional_node();
void batch_of_copies();
void other_memory();

void raw_ring();

void phases();
void idle();

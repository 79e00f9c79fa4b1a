// Stands in for libc10_cuda and for libtorch_python, and is linked under both names.
#include <cuda_runtime.h>

#include <stdexcept>

#include "fake_cuda.hpp"
#include "torch_core.hpp"

extern "C" {

void* empty(int64_t bytes) {
  static char* next = nullptr;
  if (next == nullptr) cudaMallocManaged(&next, 8 << 20);
  c10::reportMemoryUsageToProfiler(next, bytes, 0, 0, {1, 2});
  return (next += bytes) - bytes;
}

void release(void* block, int64_t bytes) { c10::reportMemoryUsageToProfiler(block, -bytes, 0, 0, {1, 2}); }

int forward(void* data) { return fakeLaunch("forward", nullptr, data, 1, 1) == CUDA_SUCCESS ? 1 : 0; }

// 7 if the pass succeeds, and -1 if it throws.
int backward(const char* kernel, const char* thread_name, void* (*allocate)(int64_t), bool fails) try {
  const auto work = [&] { fakeLaunch(kernel, nullptr, allocate(4096), 1, 1); };
  return torch::autograd::Engine{thread_name}.execute({{work}}, {{7}}, true, fails, true, {}).at(0).value;
} catch (const std::invalid_argument&) {
  return -1;
}

}  // extern "C"

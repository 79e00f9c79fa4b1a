// Needs no GPU: the linker sends each launch, and the runtime's search for the driver, to this file.
#include "print_stack.hpp"

__global__ void plain(float* x) { x[0] = 1; }

template <typename T>
__global__ void templated(T* x) {
  x[0] = 1;
}

namespace inner {
namespace {
__global__ void hidden(float* x) { x[0] = 2; }
}  // namespace
}  // namespace inner

extern "C" __global__ void unmangled(float* x) { x[0] = 3; }

extern "C" {
void* __wrap_dlopen(const char*, int) {
  if (expected_line != 0) print_stack(1);
  expected_line = 0;
  return nullptr;
}
int __wrap_cudaLaunchKernel() { return print_stack(1), 0; }
int __wrap___cudaLaunchKernel() { return print_stack(1), 0; }
}

int main() {
  float* x = nullptr;
  EXPECT_HERE("allocation"), cudaMallocManaged(&x, 4);
  EXPECT_HERE("plain"), plain<<<1, 1>>>(x);
  EXPECT_HERE("templated"), templated<<<1, 1>>>(x);
  EXPECT_HERE("hidden"), inner::hidden<<<1, 1>>>(x);
  EXPECT_HERE("unmangled"), unmangled<<<1, 1>>>(x);
}

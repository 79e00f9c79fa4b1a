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

template <typename F>
__global__ void each(F f) {
  f();
}

template <typename F>
void for_each(F f) {
  each<<<1, 1>>>(f);
}

template <typename Kernel>
void launch(Kernel kernel, float* x) {
  kernel<<<1, 1>>>(x);
}

template <typename F>
void timed(F f) {
  f();
}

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
#ifdef __CUDACC_EXTENDED_LAMBDA__
  EXPECT_HERE("lambda"), for_each([=] __device__() { x[0] = 4; });
  EXPECT_HERE("parameter"), launch(plain, x);
  timed([&] {
    x = nullptr;
    EXPECT_HERE("in_lambda"), plain<<<1, 1>>>(x);
  });
#endif
}

// Fills two arrays on the host and adds them three times. The first launch seems very slow: it spends its
// time pulling both arrays to the GPU, fault by fault. With the argument "fixed" they are prefetched.
#include "device.cuh"
#include "managed.hpp"

__global__ void add(const float* x, float* y, size_t n) {
  for (size_t i = thread_index(); i < n; i += thread_count()) y[i] += x[i];
}

int main(int argc, char** argv) {
  const bool fixed = wants_fixed(argc, argv, 1);
  const size_t bytes = 32 * MiB;
  const size_t n = bytes / sizeof(float);
  float *x, *y;
  guarded_malloc_managed(&x, bytes);
  guarded_malloc_managed(&y, bytes);
  for (size_t i = 0; i < n; ++i) {
    x[i] = 1;
    y[i] = 2;
  }
  preload(add);

  const Stopwatch stopwatch;
  if (fixed) {
    check(prefetch(x, bytes, gpu));
    check(prefetch(y, bytes, gpu));
  }
  for (int round = 0; round < 3; ++round) add<<<1024, 256>>>(x, y, n);
  synchronize();
  stopwatch.print();

  expect(y[n - 1] == 5);
  guarded_free(x);
  guarded_free(y);
}

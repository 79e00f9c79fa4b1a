// A kernel takes four buffers from one pool, and the library that runs it prefetches only three. Because the
// pool names its blocks, the profile names the fourth. With the argument "fixed" that is prefetched too.
#include <algorithm>
#include <utility>

#include "device.cuh"
#include "managed.hpp"
#include "uvmprof.h"

constexpr size_t block_bytes = 16 * MiB;
constexpr size_t n = block_bytes / sizeof(float);

TRANSPARENT float* allocate(char*& unused, size_t bytes, const char* name) {
  uvmprof_name_block(unused, bytes, name);
  return reinterpret_cast<float*>(std::exchange(unused, unused + bytes));
}

__global__ void layer(const float* input, const float* weights, const float* bias, float* output) {
  for (size_t i = thread_index(); i < n; i += thread_count()) output[i] = input[i] * weights[i] + bias[i];
}

int main(int argc, char** argv) {
  const bool fixed = wants_fixed(argc, argv, 1);
  char* pool;
  guarded_malloc_managed(&pool, 4 * block_bytes);
  char* unused = pool;
  float* input = allocate(unused, block_bytes, "input");
  float* weights = allocate(unused, block_bytes, "weights");
  float* bias = allocate(unused, block_bytes, "bias");
  float* output = allocate(unused, block_bytes, "output");
  for (float* block : {input, weights, bias, output}) std::fill_n(block, n, 2.0F);
  preload(layer);

  const Stopwatch stopwatch;
  uvmprof_push_range("forward");
  for (float* block : {input, weights, output}) check(prefetch(block, block_bytes, gpu));
  if (fixed) check(prefetch(bias, block_bytes, gpu));
  layer<<<1024, 256>>>(input, weights, bias, output);
  synchronize();
  uvmprof_pop_range();
  stopwatch.print();

  expect(output[n - 1] == 6);
  for (float* block : {input, weights, bias, output}) uvmprof_release_block(block);
  guarded_free(pool);
}

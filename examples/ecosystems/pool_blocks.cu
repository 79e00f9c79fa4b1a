// A kernel takes four buffers from one pool, and the library that runs it prefetches only three. Because the
// pool names its blocks, the profile names the fourth. With the argument "fixed" that is prefetched too.
#include <algorithm>

#include "device.cuh"
#include "managed.hpp"
#include "uvmprof.h"

constexpr size_t block_bytes = 16 * MiB;
constexpr size_t n = block_bytes / sizeof(float);

class Pool {
 public:
  explicit Pool(size_t bytes) { guarded_malloc_managed(&pool_, bytes); }
  ~Pool() { guarded_free(pool_); }

  TRANSPARENT float* allocate(size_t bytes, const char* name) {
    char* block = pool_ + used_bytes_;
    used_bytes_ += bytes;
    uvmprof_name_block(block, bytes, name);
    return reinterpret_cast<float*>(block);
  }

 private:
  char* pool_ = nullptr;
  size_t used_bytes_ = 0;
};

__global__ void layer(const float* input, const float* weights, const float* bias, float* output) {
  for (size_t i = thread_index(); i < n; i += thread_count()) output[i] = input[i] * weights[i] + bias[i];
}

int main(int argc, char** argv) {
  const bool fixed = wants_fixed(argc, argv, 1);
  Pool pool(4 * block_bytes);
  float* input = pool.allocate(block_bytes, "input");
  float* weights = pool.allocate(block_bytes, "weights");
  float* bias = pool.allocate(block_bytes, "bias");
  float* output = pool.allocate(block_bytes, "output");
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
}

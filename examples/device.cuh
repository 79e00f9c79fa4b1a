// Small helpers for kernels.
#pragma once

#include <cstddef>
#include <cstdint>

__device__ inline size_t thread_index() { return size_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline size_t thread_count() { return size_t{gridDim.x} * blockDim.x; }

__device__ inline uint64_t gpu_now_ns() {
  uint64_t now_ns;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now_ns));
  return now_ns;
}

__device__ inline void spin(unsigned duration_us) {
  const uint64_t start_ns = gpu_now_ns();
  while (gpu_now_ns() - start_ns < uint64_t{duration_us} * 1000) __nanosleep(500);
}

// Spreads consecutive numbers over 32 bits.
__host__ __device__ inline uint32_t scramble(uint32_t value) {
  value = (value ^ (value >> 16)) * 0x85ebca6bu;
  value = (value ^ (value >> 13)) * 0xc2b2ae35u;
  return value ^ (value >> 16);
}

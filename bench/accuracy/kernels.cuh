// The accuracy benchmark's kernels. All do the same work, and differ in how they are told where.
#pragma once

#include "device.cuh"

struct Work {
  unsigned ints;
  unsigned stride;
  unsigned wait_us;
};

struct Job {
  Work work;
  int* data;
};

__device__ inline void perform(int* data, Work work) {
  spin(work.wait_us);
  for (size_t i = thread_index() * work.stride; i < work.ints; i += thread_count() * work.stride)
    data[i] += 1;
}

__global__ void by_pointer(int* data, Work work) { perform(data, work); }
__global__ void by_struct(Job job) { perform(job.data, job.work); }
__global__ void by_offset(int* pool, size_t offset, Work work) { perform(pool + offset, work); }
__global__ void decoy_first(int*, int* data, Work work) { perform(data, work); }
__global__ void decoy_last(int* data, int*, Work work) { perform(data, work); }
__global__ void by_table(int* const* table, unsigned entry, Work work) { perform(table[entry], work); }

// These touch nothing. They let the scorer find rounds and streams in a profile.
__global__ void mark_round() {}
__global__ void mark_stream() {}

// Programs that are recorded in part, or stopped from outside.
#include <cuda_profiler_api.h>

#include <chrono>
#include <thread>

#include "tour.cuh"

using namespace std::chrono_literals;

// Three buffers are made at the start, and uploaded at once, after 3 s and after 5 s.
void phases() {
  const auto start = std::chrono::steady_clock::now();
  int* early = host_buffer();
  int* middle = host_buffer();
  int* late = host_buffer();
  touch<0><<<blocks, threads>>>(early, buffer_ints, 0);
  synchronize();

  std::this_thread::sleep_until(start + 3s);
  check(cudaProfilerStart());
  touch<1><<<blocks, threads>>>(middle, buffer_ints, 0);
  synchronize();
  check(cudaProfilerStop());

  std::this_thread::sleep_until(start + 5s);
  touch<2><<<blocks, threads>>>(late, buffer_ints, 0);
  synchronize();
  expect_all(late, buffer_ints, 1);
}

// It says when the GPU is idle, because only then may it be killed.
void idle() {
  int* data = host_buffer();
  touch<0><<<blocks, threads>>>(data, buffer_ints, 0);
  synchronize();
  std::puts("idle");
  std::fflush(stdout);
  std::this_thread::sleep_for(30s);
}

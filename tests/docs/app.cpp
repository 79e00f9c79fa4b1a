// Stands in for the programs that the manual's commands run. It ignores its arguments.
#include <cuda_runtime.h>

#include "fake_cuda.hpp"
#include "uvmprof.h"

void smooth(char* grid, size_t bytes) { fakeAccess(grid, bytes, 1); }

int main() {
  constexpr size_t kBytes = 4 << 20;
  char* grid = nullptr;
  if (cudaMallocManaged(&grid, kBytes) != cudaSuccess) return 1;
  fakeAccess(grid, kBytes, 1);
  for (int step = 0; step < 5; ++step) {
    uvmprof_push_range("step");
    fake::launch<smooth>(nullptr, grid, kBytes);
    cudaDeviceSynchronize();
    uvmprof_pop_range();
  }
  fakeAccess(grid, kBytes, 0);
  return cudaFree(grid);
}

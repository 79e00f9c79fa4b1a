// The program behind `uvmprof doctor`: 4 MiB go to the GPU by fault, and come back by fault.
#include "device.cuh"
#include "managed.hpp"

__global__ void increment(int* data, size_t n) {
  for (size_t i = thread_index(); i < n; i += thread_count()) ++data[i];
}

int main() {
  const size_t n = 4 * MiB / sizeof(int);
  int* data;
  guarded_malloc_managed(&data, n * sizeof(int));
  for (size_t i = 0; i < n; ++i) data[i] = static_cast<int>(i);
  increment<<<64, 256>>>(data, n);
  synchronize();
  for (size_t i = 0; i < n; ++i) expect(data[i] == static_cast<int>(i) + 1);
  guarded_free(data);
}

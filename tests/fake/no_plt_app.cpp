// Fills managed memory with memset, which it calls without a PLT. With an argument, it first resets another
// GPU.
#include <cuda_runtime.h>
#include <dlfcn.h>

#include <cstring>

#include "fake_cuda.hpp"

int main(int count, char** /*words*/) {
  const size_t bytes = size_t{2} << 20;
  char* data = nullptr;
  cudaMallocManaged(&data, bytes);
  if (count > 1) {
    cudaSetDevice(1);
    cudaDeviceReset();
  }
  std::memset(data, 0, bytes);
  fakeHostAccess(data, bytes, 1, dlsym(RTLD_DEFAULT, "memset"));
}

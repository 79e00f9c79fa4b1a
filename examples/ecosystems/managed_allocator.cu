// A pluggable allocator that puts PyTorch's tensors in managed memory. torch_managed.py loads it.
#include "managed.hpp"

extern "C" void* managed_alloc(size_t bytes, int /*device*/, cudaStream_t /*stream*/) {
  char* memory = nullptr;
  if (bytes > 0) guarded_malloc_managed(&memory, bytes);
  return memory;
}

extern "C" void managed_free(void* memory, size_t /*bytes*/, int /*device*/, cudaStream_t /*stream*/) {
  managed_budget.release(memory);
  cudaFree(memory);  // unchecked: the last tensors go after CUDA has shut down
}

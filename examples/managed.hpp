// The only way in which the programs of this repository take managed memory. Oversubscribing a GPU can hang
// it for everyone who shares it, so a request past the limit ends the program before CUDA sees it.
#pragma once

#include <map>
#include <mutex>

#include "support.hpp"

class ManagedBudget {
 public:
  static constexpr size_t limit_bytes = 2 * GiB;

  void reserve(size_t bytes) {
    std::lock_guard lock(mutex_);
    if (bytes > limit_bytes - live_bytes_) refuse(bytes, "2 GiB in all");
    live_bytes_ += bytes;
    // Asking the driver on every allocation would distort the programs that time allocations.
    if (live_bytes_ <= peak_bytes_) return;
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    check(cudaMemGetInfo(&free_bytes, &total_bytes));
    if (live_bytes_ > free_bytes / 4) refuse(bytes, "a quarter of the GPU's free memory");
    peak_bytes_ = live_bytes_;
  }

  void assign(const void* address, size_t bytes) {
    std::lock_guard lock(mutex_);
    sizes_[address] = bytes;
  }

  void release(const void* address) {
    std::lock_guard lock(mutex_);
    if (auto entry = sizes_.extract(address)) live_bytes_ -= entry.mapped();
  }

 private:
  [[noreturn]] static void refuse(size_t bytes, const char* limit) {
    std::fprintf(stderr, "refusing %zu more bytes of managed memory: the limit is %s\n", bytes, limit);
    std::exit(3);
  }

  std::mutex mutex_;
  std::map<const void*, size_t> sizes_;
  size_t live_bytes_ = 0;
  size_t peak_bytes_ = 0;
};

inline ManagedBudget managed_budget;

// cudaMallocManaged within the limit. Given a managed pool, it allocates from that, in `stream`'s order.
template <class T>
TRANSPARENT void guarded_malloc_managed(T** pointer, size_t bytes, cudaMemPool_t pool = nullptr,
                                        cudaStream_t stream = nullptr) {
  managed_budget.reserve(bytes);
  void* address = nullptr;
  check(pool ? cudaMallocFromPoolAsync(&address, bytes, pool, stream) : cudaMallocManaged(&address, bytes));
  managed_budget.assign(address, bytes);
  *pointer = static_cast<T*>(address);
}

TRANSPARENT void guarded_free(void* address, const char* file = __builtin_FILE(),
                              int line = __builtin_LINE()) {
  managed_budget.release(address);
  check(cudaFree(address), file, line);
}

// CUDA 13 names the place of a prefetch or of advice by a struct; before, it was a device number.
constexpr int host = cudaCpuDeviceId;
constexpr int gpu = 0;

#if CUDART_VERSION >= 13000
inline cudaMemLocation location_of(int device) {
  return device == host ? cudaMemLocation{cudaMemLocationTypeHost, 0}
                        : cudaMemLocation{cudaMemLocationTypeDevice, device};
}

TRANSPARENT cudaError_t prefetch(const void* address, size_t bytes, int device,
                                 cudaStream_t stream = nullptr) {
  return cudaMemPrefetchAsync(address, bytes, location_of(device), 0, stream);
}
#else
inline int location_of(int device) { return device; }

TRANSPARENT cudaError_t prefetch(const void* address, size_t bytes, int device,
                                 cudaStream_t stream = nullptr) {
  return cudaMemPrefetchAsync(address, bytes, device, stream);
}
#endif

TRANSPARENT cudaError_t advise(const void* address, size_t bytes, cudaMemoryAdvise advice, int device) {
  return cudaMemAdvise(address, bytes, advice, location_of(device));
}

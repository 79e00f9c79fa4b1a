// Just enough of libcuda for the guard's tests. It hands out addresses, never memory.
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

uint64_t next_handle = 0x1000;

int hand_out(uint64_t* handle) {
  *handle = next_handle++;
  return 0;
}

}  // namespace

extern "C" {

int cuMemAllocManaged(uint64_t* address, size_t bytes, unsigned flags) {
  if (flags == 0) return 1;
  std::printf("driver allocated %zu\n", bytes);
  std::fflush(stdout);
  return hand_out(address);
}

int cuMemFree_v2(uint64_t) { return 0; }
int cuMemFreeAsync(uint64_t, void*) { return 0; }
int cuMemPoolCreate(uint64_t* pool, const void*) { return hand_out(pool); }
int cuMemAllocFromPoolAsync(uint64_t* address, size_t, void*, void*) { return hand_out(address); }

int cuMemGetInfo_v2(size_t* free_bytes, size_t* total_bytes) {
  const char* free_mib = std::getenv("MOCK_FREE_MIB");
  *free_bytes = *total_bytes = (free_mib ? std::strtoull(free_mib, nullptr, 10) : 80 * 1024) << 20;
  return 0;
}

int cuGetProcAddress_v2(const char* base_name, void** function, int, uint64_t, int*) {
  const std::string_view name = base_name;
  *function = nullptr;
  if (name == "cuGetProcAddress") *function = reinterpret_cast<void*>(cuGetProcAddress_v2);
  if (name == "cuMemAllocManaged") *function = reinterpret_cast<void*>(cuMemAllocManaged);
  if (name == "cuMemFree") *function = reinterpret_cast<void*>(cuMemFree_v2);
  return 0;
}

// Only a search that starts from this library, loaded with local scope, can find its symbols.
int finds_itself() { return dlsym(RTLD_DEFAULT, "cuMemGetInfo_v2") != nullptr; }
}

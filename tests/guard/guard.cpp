// LD_PRELOAD=libcuda_guard.so stops a program before its managed memory, added to that of every other guarded
// process, passes 2 GiB or a quarter of the GPU's free memory. With UVMPROF_GUARD_REPORT set, a process that
// used CUDA prints its peak at exit.
//
// Every CUDA runtime and binding ends in libcuda, which it reaches by linking, by dlsym or by
// cuGetProcAddress. The guard stands in all three ways, and needs neither CUPTI nor the CUDA headers.
#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string_view>

#include "ledger.hpp"

// Calls libcuda's own function of this name.
#define REAL(name, ...)                                                             \
  [&] {                                                                             \
    static const auto real = reinterpret_cast<decltype(&(name))>(in_driver(#name)); \
    return real(__VA_ARGS__);                                                       \
  }()

extern "C" int cuMemGetInfo_v2(size_t* free_bytes, size_t* total_bytes);

namespace {

using Address = unsigned long long;
using Handle = void*;

constexpr uint64_t limit_bytes = uint64_t{2} << 30;
constexpr int success = 0;
constexpr int managed_pool_type = 2;
constexpr uint64_t per_thread_stream_flag = 2;

std::atomic<bool> program_uses_cuda = false;

using Dlsym = void* (*)(void*, const char*) noexcept;

Dlsym real_dlsym() noexcept {
  void* found = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
  if (!found) found = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
  return reinterpret_cast<Dlsym>(found);
}

void* in_driver(const char* name) {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  void* function = driver ? real_dlsym()(driver, name) : nullptr;
  if (!function) guard::stop(std::string("libcuda.so.1 has no ") + name);
  program_uses_cuda = true;
  return function;
}

// Where memory ends unseen, as in a device reset, it stays counted: the guard errs towards stopping.
struct Account {
  pid_t owner = getpid();
  std::optional<guard::Ledger> ledger;
  std::map<Address, uint64_t> sizes;
  std::set<Handle> managed_pools;
  uint64_t live_bytes = 0;
  uint64_t peak_bytes = 0;
  uint64_t shared_peak_bytes = 0;
};

std::mutex account_mutex;

// Never destroyed, since programs free memory at exit. A forked child inherits no managed memory and no lock.
Account& account() {
  static Account* current = nullptr;
  if (!current || current->owner != getpid()) current = new Account;
  return *current;
}

uint64_t quarter_of_free_bytes() {
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  return REAL(cuMemGetInfo_v2, &free_bytes, &total_bytes) == success ? free_bytes / 4 : limit_bytes;
}

void reserve(uint64_t bytes) {
  const std::string request = "a request for " + std::to_string(bytes) + " managed bytes would pass ";
  if (bytes > limit_bytes) guard::stop(request + "2 GiB");
  std::unique_lock lock(account_mutex);
  Account& own = account();
  if (!own.ledger) own.ledger.emplace();
  own.live_bytes += bytes;
  own.peak_bytes = std::max(own.peak_bytes, own.live_bytes);
  const uint64_t total_bytes = own.ledger->update(own.live_bytes, limit_bytes);
  if (total_bytes > limit_bytes) guard::stop(request + "2 GiB across all guarded processes");
  if (total_bytes <= own.shared_peak_bytes) return;
  own.shared_peak_bytes = total_bytes;
  lock.unlock();
  if (total_bytes > quarter_of_free_bytes()) guard::stop(request + "a quarter of the GPU's free memory");
}

void release(uint64_t bytes) {
  const std::lock_guard lock(account_mutex);
  Account& own = account();
  own.live_bytes -= bytes;
  own.ledger->update(own.live_bytes, UINT64_MAX);
}

template <class Call>
int allocate(const Address* address, uint64_t bytes, Call call) {
  reserve(bytes);
  const int status = call();
  if (status != success) {
    release(bytes);
    return status;
  }
  const std::lock_guard lock(account_mutex);
  account().sizes[*address] = bytes;
  return status;
}

template <class Call>
int allocate_from(Handle pool, const Address* address, uint64_t bytes, Call call) {
  std::unique_lock lock(account_mutex);
  const bool managed = account().managed_pools.contains(pool);
  lock.unlock();
  return managed ? allocate(address, bytes, call) : call();
}

template <class Call>
int deallocate(Address address, Call call) {
  std::unique_lock lock(account_mutex);
  const auto entry = account().sizes.extract(address);
  lock.unlock();
  const int status = call();
  if (entry && status == success) release(entry.mapped());
  return status;
}

int note_pool(int status, const Handle* pool, int type) {
  if (status != success) return status;
  const std::lock_guard lock(account_mutex);
  account().managed_pools.erase(*pool);
  if (type == managed_pool_type) account().managed_pools.insert(*pool);
  return status;
}

__attribute__((destructor)) void report() {
  if (!program_uses_cuda || !std::getenv("UVMPROF_GUARD_REPORT")) return;
  const Account& own = account();
  std::fprintf(stderr, "cuda guard: peak of %lu managed bytes in this process, %lu across processes\n",
               own.peak_bytes, own.shared_peak_bytes);
}

void* wrapper_named(std::string_view name);

// cuGetProcAddress takes a function's base name, and picks the variant by version and flags.
int wrap_result(int status, std::string name, void** function, int version, uint64_t flags) {
  if (name == "cuMemFree" && version >= 3020) name += "_v2";
  if (name == "cuGetProcAddress" && version >= 12000) name += "_v2";
  if (name.ends_with("Async") && (flags & per_thread_stream_flag) != 0) name += "_ptsz";
  if (void* wrapper = wrapper_named(name); wrapper && status == success && *function) *function = wrapper;
  return status;
}

}  // namespace

extern "C" int cuMemAllocManaged(Address* address, size_t bytes, unsigned flags) {
  return allocate(address, bytes, [&] { return REAL(cuMemAllocManaged, address, bytes, flags); });
}

extern "C" int cuMemAllocFromPoolAsync(Address* address, size_t bytes, Handle pool, Handle stream) {
  return allocate_from(pool, address, bytes,
                       [&] { return REAL(cuMemAllocFromPoolAsync, address, bytes, pool, stream); });
}

extern "C" int cuMemAllocFromPoolAsync_ptsz(Address* address, size_t bytes, Handle pool, Handle stream) {
  return allocate_from(pool, address, bytes,
                       [&] { return REAL(cuMemAllocFromPoolAsync_ptsz, address, bytes, pool, stream); });
}

extern "C" int cuMemFree_v2(Address address) {
  return deallocate(address, [&] { return REAL(cuMemFree_v2, address); });
}

extern "C" int cuMemFreeAsync(Address address, Handle stream) {
  return deallocate(address, [&] { return REAL(cuMemFreeAsync, address, stream); });
}

extern "C" int cuMemFreeAsync_ptsz(Address address, Handle stream) {
  return deallocate(address, [&] { return REAL(cuMemFreeAsync_ptsz, address, stream); });
}

// The type is the first field of a pool's properties.
extern "C" int cuMemPoolCreate(Handle* pool, const int* properties) {
  return note_pool(REAL(cuMemPoolCreate, pool, properties), pool, properties ? *properties : 0);
}

extern "C" int cuMemGetDefaultMemPool(Handle* pool, void* location, int type) {
  return note_pool(REAL(cuMemGetDefaultMemPool, pool, location, type), pool, type);
}

extern "C" int cuMemGetMemPool(Handle* pool, void* location, int type) {
  return note_pool(REAL(cuMemGetMemPool, pool, location, type), pool, type);
}

extern "C" int cuGetProcAddress(const char* name, void** function, int version, uint64_t flags) {
  const int status = REAL(cuGetProcAddress, name, function, version, flags);
  return name ? wrap_result(status, name, function, version, flags) : status;
}

extern "C" int cuGetProcAddress_v2(const char* name, void** function, int version, uint64_t flags,
                                   int* found) {
  const int status = REAL(cuGetProcAddress_v2, name, function, version, flags, found);
  return name ? wrap_result(status, name, function, version, flags) : status;
}

namespace {

void* wrapper_named(std::string_view name) {
#define MATCH(function) \
  if (name == #function) return reinterpret_cast<void*>(function)
  MATCH(cuMemAllocManaged);
  MATCH(cuMemAllocFromPoolAsync);
  MATCH(cuMemAllocFromPoolAsync_ptsz);
  MATCH(cuMemFree_v2);
  MATCH(cuMemFreeAsync);
  MATCH(cuMemFreeAsync_ptsz);
  MATCH(cuMemPoolCreate);
  MATCH(cuMemGetDefaultMemPool);
  MATCH(cuMemGetMemPool);
  MATCH(cuGetProcAddress);
  MATCH(cuGetProcAddress_v2);
  return nullptr;
}

}  // namespace

// The last call must be a tail call: glibc reads the return address to know whose scope to search.
extern "C" void* dlsym(void* library, const char* name) noexcept {
  void* wrapper = wrapper_named(name);
  if (wrapper) return real_dlsym()(library, name) ? wrapper : nullptr;
  return real_dlsym()(library, name);
}

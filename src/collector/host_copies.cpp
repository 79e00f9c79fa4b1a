#include "collector/host_copies.hpp"

#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <climits>
#include <cstdio>

#include "collector/collector.hpp"
#include "collector/plt_patching.hpp"

extern "C" {
void* __memcpy_chk(void*, const void*, size_t, size_t);
void* __memmove_chk(void*, const void*, size_t, size_t);
void* __memset_chk(void*, int, size_t, size_t);
size_t __fread_chk(void*, size_t, size_t, size_t, FILE*);
ssize_t __read_chk(int, void*, size_t, size_t);
ssize_t __pread_chk(int, void*, size_t, off_t, size_t);
ssize_t __recv_chk(int, void*, size_t, size_t, int);
}

namespace uvmprof::collector {
namespace {

// CUDA reserves managed memory in blocks of this size, so a block holds nothing of malloc's.
constexpr unsigned kBlockShift = 21;
constexpr uint64_t kBlocks = uint64_t{1} << (47 - kBlockShift);
constexpr size_t kLargeCopyBytes = 256 << 10;

// One bit for each block. Only the pages of it that are written take memory. Every redirected call reads it,
// even in the child of a fork, so it is no part of a Collector.
std::atomic<uint8_t>* managed_blocks = nullptr;

bool is_managed(const void* pointer) {
  const uint64_t block = reinterpret_cast<uint64_t>(pointer) >> kBlockShift;
  return block < kBlocks && (managed_blocks[block / 8].load(std::memory_order_relaxed) >> block % 8 & 1) != 0;
}

void mark(uint64_t start, uint64_t end, bool managed) {
  for (uint64_t block = start >> kBlockShift; block < kBlocks && block << kBlockShift < end; ++block) {
    const auto bit = static_cast<uint8_t>(1U << block % 8);
    managed ? managed_blocks[block / 8] |= bit : managed_blocks[block / 8] &= static_cast<uint8_t>(~bit);
  }
}

__attribute__((noinline)) void record_copy(const void* destination, const void* source, size_t bytes) {
  Collector* collector = recording_collector();
  if (collector == nullptr || (bytes < kLargeCopyBytes && !collector->host_copies.spend_budget())) return;
  guarded(collector->recorder, [&] {
    ThreadState& thread = this_thread(*collector);
    const record::StackId stack = thread.stacks.current();
    thread.recorder.add(record::HostCopy{record::now_ns(), reinterpret_cast<uint64_t>(destination),
                                         reinterpret_cast<uint64_t>(source), bytes, thread.id, stack});
  });
}

void note(const void* destination, const void* source, size_t bytes) {
  if (is_managed(destination) || is_managed(source)) record_copy(destination, source, bytes);
}

template <auto function, typename... Rest>
void* copy(void* destination, const void* source, size_t bytes, Rest... rest) {
  note(destination, source, bytes);
  return function(destination, source, bytes, rest...);
}

template <auto function, typename... Rest>
void* fill(void* destination, int value, size_t bytes, Rest... rest) {
  note(destination, nullptr, bytes);
  return function(destination, value, bytes, rest...);
}

size_t read_stream(void* destination, size_t size, size_t count, FILE* stream) {
  note(destination, nullptr, size * count);
  return fread(destination, size, count, stream);
}

size_t write_stream(const void* source, size_t size, size_t count, FILE* stream) {
  note(nullptr, source, size * count);
  return fwrite(source, size, count, stream);
}

size_t read_stream_checked(void* destination, size_t room, size_t size, size_t count, FILE* stream) {
  note(destination, nullptr, size * count);
  return __fread_chk(destination, room, size, count, stream);
}

template <auto function, typename... Rest>
ssize_t input(int file, void* destination, size_t bytes, Rest... rest) {
  note(destination, nullptr, bytes);
  return function(file, destination, bytes, rest...);
}

template <auto function, typename... Rest>
ssize_t output(int file, const void* source, size_t bytes, Rest... rest) {
  note(nullptr, source, bytes);
  return function(file, source, bytes, rest...);
}

// A thread has one copy at a time, so this one reaches from the first managed part to the last.
template <auto function, typename... Rest>
ssize_t in_parts(int file, const iovec* parts, int count, Rest... rest) {
  uint64_t start = UINT64_MAX;
  uint64_t end = 0;
  for (const iovec& part : std::span(parts, parts != nullptr && count > 0 && count <= IOV_MAX ? count : 0)) {
    if (!is_managed(part.iov_base)) continue;
    start = std::min(start, address_of(part.iov_base));
    end = std::max(end, address_of(part.iov_base) + part.iov_len);
  }
  if (start < end) record_copy(reinterpret_cast<void*>(start), nullptr, end - start);
  return function(file, parts, count, rest...);
}

void* system_call_for(std::string_view name) {
  if (name == "read") return reinterpret_cast<void*>(input<read>);
  if (name == "pread" || name == "pread64") return reinterpret_cast<void*>(input<pread, off_t>);
  if (name == "recv") return reinterpret_cast<void*>(input<recv, int>);
  if (name == "recvfrom") return reinterpret_cast<void*>(input<recvfrom, int, sockaddr*, socklen_t*>);
  if (name == "__read_chk") return reinterpret_cast<void*>(input<__read_chk, size_t>);
  if (name == "__pread_chk" || name == "__pread64_chk")
    return reinterpret_cast<void*>(input<__pread_chk, off_t, size_t>);
  if (name == "__recv_chk") return reinterpret_cast<void*>(input<__recv_chk, size_t, int>);
  if (name == "write") return reinterpret_cast<void*>(output<write>);
  if (name == "pwrite" || name == "pwrite64") return reinterpret_cast<void*>(output<pwrite, off_t>);
  if (name == "send") return reinterpret_cast<void*>(output<send, int>);
  if (name == "sendto") return reinterpret_cast<void*>(output<sendto, int, const sockaddr*, socklen_t>);
  if (name == "readv") return reinterpret_cast<void*>(in_parts<readv>);
  if (name == "writev") return reinterpret_cast<void*>(in_parts<writev>);
  if (name == "preadv" || name == "preadv64") return reinterpret_cast<void*>(in_parts<preadv, off_t>);
  if (name == "pwritev" || name == "pwritev64") return reinterpret_cast<void*>(in_parts<pwritev, off_t>);
  return nullptr;
}

void* replacement_for(std::string_view name) {
  // Programs linked against the oldest memcpy rely on its allowing overlap.
  if (name == "memcpy" || name == "memmove") return reinterpret_cast<void*>(copy<memmove>);
  if (name == "memset") return reinterpret_cast<void*>(fill<memset>);
  if (name == "__memcpy_chk") return reinterpret_cast<void*>(copy<__memcpy_chk, size_t>);
  if (name == "__memmove_chk") return reinterpret_cast<void*>(copy<__memmove_chk, size_t>);
  if (name == "__memset_chk") return reinterpret_cast<void*>(fill<__memset_chk, size_t>);
  if (name == "fread") return reinterpret_cast<void*>(read_stream);
  if (name == "fwrite") return reinterpret_cast<void*>(write_stream);
  if (name == "__fread_chk") return reinterpret_cast<void*>(read_stream_checked);
  return system_call_for(name);
}

bool start_watching() {
  void* bits =
      mmap(nullptr, kBlocks / 8, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (bits == MAP_FAILED) return false;
  managed_blocks = static_cast<std::atomic<uint8_t>*>(bits);
  redirect_library_calls(replacement_for);
  return true;
}

}  // namespace

HostCopies::Ranges::iterator HostCopies::erase(Ranges::iterator freed) {
  mark(freed->first, freed->second.end, false);
  // Its neighbours may share its first and last blocks.
  const auto after = ranges_.erase(freed);
  if (after != ranges_.end()) mark(after->first, after->first + 1, true);
  if (after != ranges_.begin()) mark(std::prev(after)->second.end - 1, std::prev(after)->second.end, true);
  return after;
}

void HostCopies::watch(uint64_t address, uint64_t bytes, uint32_t context) {
  static const bool watching = recorder_.settings().detail != record::Detail::crash && start_watching();
  if (!watching) return;
  const std::lock_guard lock(mutex_);
  ranges_[address] = {address + bytes, context};
  mark(address, address + bytes, true);
}

void HostCopies::unwatch(uint64_t address) {
  const std::lock_guard lock(mutex_);
  if (const auto freed = ranges_.find(address); freed != ranges_.end()) erase(freed);
}

void HostCopies::unwatch_context(uint32_t context) {
  const std::lock_guard lock(mutex_);
  for (auto range = ranges_.begin(); range != ranges_.end();)
    range = range->second.context == context ? erase(range) : std::next(range);
}

bool HostCopies::spend_budget() {
  // Not an atomic subtraction, which would cost more than the copy. With several threads, the count is rough.
  const int64_t left = budget_.load(std::memory_order_relaxed);
  budget_.store(left - 1, std::memory_order_relaxed);
  return left > 0;
}

void HostCopies::renew_budget() {
  if (const int64_t left = budget_.exchange(kSmallCopyBudget); left < 0)
    recorder_.add(record::Doubt{static_cast<uint64_t>(-left), record::DoubtKind::unnamed_copies});
}

}  // namespace uvmprof::collector

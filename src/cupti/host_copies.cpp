#include "cupti/host_copies.hpp"

#include <cstdio>
#include <map>

#include "cupti/call_stacks.hpp"
#include "cupti/imports.hpp"
#include "cupti/recorder.hpp"

extern "C" {
void* __memcpy_chk(void*, const void*, size_t, size_t);
void* __memmove_chk(void*, const void*, size_t, size_t);
void* __memset_chk(void*, int, size_t, size_t);
}

namespace uvmprof::cupti {
namespace {

// CUDA reserves managed memory in blocks of this size, so a block holds nothing of malloc's.
constexpr unsigned kBlockShift = 21;
constexpr uint64_t kBlocks = uint64_t{1} << (47 - kBlockShift);
constexpr size_t kLargeCopyBytes = 256 << 10;
constexpr int kSmallCopyBudget = 256;

// One bit for each block. Only the pages of it that are written take memory.
std::atomic<uint8_t>* managed_blocks = nullptr;
std::atomic<int64_t> budget = kSmallCopyBudget;

struct Watched {
  struct Range {
    uint64_t end;
    uint32_t context;
  };

  std::mutex mutex;
  std::map<uint64_t, Range> ranges;  // by start
};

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
  if (bytes < kLargeCopyBytes) {
    // Not an atomic subtraction, which would cost more than the copy. With several threads, the count is
    // rough.
    const int64_t left = budget.load(std::memory_order_relaxed);
    budget.store(left - 1, std::memory_order_relaxed);
    if (left <= 0) return;
  }
  guarded([&] {
    const record::StackId stack = current_stack();
    recorder().add(record::HostCopy{record::now_ns(), reinterpret_cast<uint64_t>(destination),
                                    reinterpret_cast<uint64_t>(source), bytes, thread_id(), stack});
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

void* replacement_for(std::string_view name) {
  // Programs linked against the oldest memcpy rely on its allowing overlap.
  if (name == "memcpy" || name == "memmove") return reinterpret_cast<void*>(copy<memmove>);
  if (name == "memset") return reinterpret_cast<void*>(fill<memset>);
  if (name == "__memcpy_chk") return reinterpret_cast<void*>(copy<__memcpy_chk, size_t>);
  if (name == "__memmove_chk") return reinterpret_cast<void*>(copy<__memmove_chk, size_t>);
  if (name == "__memset_chk") return reinterpret_cast<void*>(fill<__memset_chk, size_t>);
  if (name == "fread") return reinterpret_cast<void*>(read_stream);
  if (name == "fwrite") return reinterpret_cast<void*>(write_stream);
  return nullptr;
}

bool start_watching() {
  void* bits =
      mmap(nullptr, kBlocks / 8, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (bits == MAP_FAILED) return false;
  managed_blocks = static_cast<std::atomic<uint8_t>*>(bits);
  redirect_imports(replacement_for);
  return true;
}

auto unwatch(Watched& watched, std::map<uint64_t, Watched::Range>::iterator freed) {
  mark(freed->first, freed->second.end, false);
  // Its neighbours may share its first and last blocks.
  const auto after = watched.ranges.erase(freed);
  if (after != watched.ranges.end()) mark(after->first, after->first + 1, true);
  if (after != watched.ranges.begin())
    mark(std::prev(after)->second.end - 1, std::prev(after)->second.end, true);
  return after;
}

}  // namespace

void watch_host_copies(uint64_t address, uint64_t bytes, uint32_t context) {
  static const bool watching = recorder().settings().detail != record::Detail::crash && start_watching();
  if (!watching) return;
  Watched& watched = process_state<Watched>();
  const std::lock_guard lock(watched.mutex);
  watched.ranges[address] = {address + bytes, context};
  mark(address, address + bytes, true);
}

void unwatch_host_copies(uint64_t address) {
  Watched& watched = process_state<Watched>();
  const std::lock_guard lock(watched.mutex);
  if (const auto freed = watched.ranges.find(address); freed != watched.ranges.end()) unwatch(watched, freed);
}

void unwatch_host_copies_of(uint32_t context) {
  Watched& watched = process_state<Watched>();
  const std::lock_guard lock(watched.mutex);
  for (auto range = watched.ranges.begin(); range != watched.ranges.end();)
    range = range->second.context == context ? unwatch(watched, range) : std::next(range);
}

void renew_host_copy_budget() {
  if (const int64_t left = budget.exchange(kSmallCopyBudget); left < 0)
    recorder().add(record::Doubt{static_cast<uint64_t>(-left), record::DoubtKind::unnamed_copies});
}

}  // namespace uvmprof::cupti

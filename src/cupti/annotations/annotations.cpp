#include "cupti/annotations/annotations.hpp"

#include <algorithm>

namespace uvmprof::cupti {
namespace {

constexpr size_t kDeepestNesting = 1024;

struct OpenRange {
  const void* domain;
  record::TextId name;
};

struct ThreadRanges {
  std::vector<OpenRange> open;
  size_t too_deep = 0;  // pushed but not recorded, in a program that forgets to pop

  int depth_in(const void* domain) const {
    return static_cast<int>(std::ranges::count(open, domain, &OpenRange::domain));
  }
};

void record_begin(record::TextId name, uint64_t handle = 0) {
  recorder().add(record::RangeBegin{record::now_ns(), handle, name, thread_id()});
}

}  // namespace

int push_range(const void* domain, std::string_view name) {
  ThreadRanges& ranges = thread_state<ThreadRanges>();
  const int depth = ranges.depth_in(domain);
  if (ranges.open.size() == kDeepestNesting) return depth + static_cast<int>(ranges.too_deep++);
  ranges.open.push_back({domain, recorder().text(name)});
  record_begin(ranges.open.back().name);
  return depth;
}

// The journal has one stack for each thread, so other domains' later ranges are closed and opened again.
int pop_range(const void* domain) {
  ThreadRanges& ranges = thread_state<ThreadRanges>();
  const int depth = ranges.depth_in(domain);
  if (ranges.too_deep > 0) return depth + static_cast<int>(--ranges.too_deep);
  if (depth == 0) return -1;
  auto range = ranges.open.end();
  do {
    end_range(0);
  } while ((--range)->domain != domain);
  for (range = ranges.open.erase(range); range != ranges.open.end(); ++range) record_begin(range->name);
  return depth - 1;
}

uint64_t start_range(std::string_view name) {
  static std::atomic<uint64_t> last_handle = 0;
  const uint64_t handle = ++last_handle;
  record_begin(recorder().text(name), handle);
  return handle;
}

void end_range(uint64_t handle) { recorder().add(record::RangeEnd{record::now_ns(), handle, thread_id()}); }

// A block's kind, device and context are its pool's, which the analysis knows.
void record_block(uint64_t address, uint64_t bytes, std::string_view name, std::string_view api,
                  record::StackId stack) {
  if (address == 0 || bytes == 0 || address + bytes < address) return;
  record::Allocate block{.address = address,
                         .bytes = bytes,
                         .stack = stack,
                         .api = recorder().text(api),
                         .name = recorder().text(name),
                         .thread = thread_id(),
                         .is_block = true};
  block.time_ns = record::now_ns();
  recorder().add(block);
}

void record_block_end(uint64_t address, record::StackId stack) {
  if (address == 0) return;
  record::Free free{.address = address, .stack = stack, .is_block = true};
  free.time_ns = free.call_ns = record::now_ns();
  recorder().add(free);
}

}  // namespace uvmprof::cupti

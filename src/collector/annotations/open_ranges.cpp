#include "collector/annotations/open_ranges.hpp"

#include <algorithm>

namespace uvmprof::collector {

int OpenRanges::depth_in(const void* domain) const {
  return static_cast<int>(std::ranges::count(open_, domain, &Range::domain));
}

void OpenRanges::record_begin(record::TextId name, uint64_t handle) {
  recorder_.add(record::RangeBegin{record::now_ns(), handle, name, thread_});
}

int OpenRanges::push(const void* domain, std::string_view name) {
  constexpr size_t kDeepestNesting = 1024;
  const int depth = depth_in(domain);
  if (open_.size() == kDeepestNesting) return depth + static_cast<int>(too_deep_++);
  open_.push_back({domain, recorder_.text(name)});
  record_begin(open_.back().name);
  return depth;
}

// The journal has one stack for each thread, so other domains' later ranges are closed and opened again.
int OpenRanges::pop(const void* domain) {
  const int depth = depth_in(domain);
  if (too_deep_ > 0) return depth + static_cast<int>(--too_deep_);
  if (depth == 0) return -1;
  auto range = open_.end();
  do {
    end(0);
  } while ((--range)->domain != domain);
  for (range = open_.erase(range); range != open_.end(); ++range) record_begin(range->name);
  return depth - 1;
}

uint64_t OpenRanges::start(std::string_view name) {
  // It counts on after a fork, since the child may still end a range of its parent's.
  static std::atomic<uint64_t> last_handle = 0;
  const uint64_t handle = ++last_handle;
  record_begin(recorder_.text(name), handle);
  return handle;
}

void OpenRanges::end(uint64_t handle) { recorder_.add(record::RangeEnd{record::now_ns(), handle, thread_}); }

}  // namespace uvmprof::collector

// One step of what a finding advises. The view `fixes` shows these, wording/fix_code.hpp turns them into
// code, and `try` measures them.
#pragma once

#include "base/range.hpp"
#include "profile/vocabulary.hpp"

namespace uvmprof::profile {

enum class FixAction : uint8_t {
  // On a range
  prefetch_to_gpu,
  prefetch_to_host,
  set_read_mostly,
  set_accessed_by,
  keep_on_host,  // and let the GPU use it there, over the bus
  copy_out,      // one value, without taking its page from the GPU
  // On a whole buffer
  allocate_own_block,
  allocate_pinned,
  allocate_once,
  synchronize,
  // With no code to give
  keep_on_gpu,
  remove_prefetch,
};
constexpr auto words_of(FixAction) {
  return std::array{"prefetch_to_gpu", "prefetch_to_host", "set_read_mostly",    "set_accessed_by",
                    "keep_on_host",    "copy_out",         "allocate_own_block", "allocate_pinned",
                    "allocate_once",   "synchronize",      "keep_on_gpu",        "remove_prefetch"};
}

// Where in the program it goes.
enum class FixAnchor : uint8_t {
  at_site,
  after_allocation,
  before_first_launch,
  after_first_launch,
  before_launch,
  before_wait,
  before_access
};
constexpr auto words_of(FixAnchor) {
  return std::array{"at_site",       "after_allocation", "before_first_launch", "after_first_launch",
                    "before_launch", "before_wait",      "before_access"};
}

struct Fix {
  FixAction action;
  FixAnchor anchor;
  SiteId site_id;  // of that allocation, launch or access
  AllocationId allocation_id;
  Range range;  // empty for the whole buffer
  DeviceId device_id;
  StreamId stream_id;
};

// Below this, a prefetch call costs about as much as the faults that it saves.
inline constexpr int64_t kLeastPrefetchBytes = 128 << 10;

}  // namespace uvmprof::profile

// A CPU fault inside memcpy, memset or read carries only the C library's address. To name the caller, the
// program's and MPI's own calls of those functions are redirected through a check for managed memory.
#pragma once

#include <map>

#include "collector/recorder.hpp"

namespace uvmprof::collector {

class HostCopies {
 public:
  explicit HostCopies(Recorder& recorder) : recorder_(recorder) {}

  // `context` is 0 for memory that outlives contexts.
  void watch(uint64_t address, uint64_t bytes, uint32_t context);
  void unwatch(uint64_t address);
  void unwatch_context(uint32_t context);

  // Only a few hundred small copies are journalled between renewals, so that a tight loop stays fast. The
  // rest are counted as a doubt.
  bool spend_budget();
  void renew_budget();

 private:
  static constexpr int64_t kSmallCopyBudget = 256;

  struct Range {
    uint64_t end;
    uint32_t context;
  };
  using Ranges = std::map<uint64_t, Range>;  // by start

  Ranges::iterator erase(Ranges::iterator freed);

  Recorder& recorder_;
  std::mutex mutex_;
  Ranges ranges_;
  std::atomic<int64_t> budget_ = kSmallCopyBudget;
};

}  // namespace uvmprof::collector

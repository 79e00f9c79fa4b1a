#include "collector/stacks/call_stacks.hpp"

namespace uvmprof::collector {

record::StackId KnownStacks::id_of(const std::vector<uint64_t>& return_addresses) {
  constexpr size_t kMostKnownStacks = 1 << 16;
  modules_.record_new();
  observer_(return_addresses);
  const std::lock_guard lock(mutex_);
  if (ids_.size() == kMostKnownStacks) ids_.clear();
  const auto [entry, is_new] = ids_.try_emplace(return_addresses);
  if (is_new) {
    entry->second = recorder_.next_stack_id();
    recorder_.add(record::Stack{.id = entry->second}, return_addresses);
  }
  return entry->second;
}

ThreadStacks::ThreadStacks(KnownStacks& known, Recorder& recorder, PyTorch& pytorch)
    : pytorch_(pytorch),
      native_([&known](const auto& addresses) { return static_cast<uint32_t>(known.id_of(addresses)); }),
      script_(recorder) {}

}  // namespace uvmprof::collector

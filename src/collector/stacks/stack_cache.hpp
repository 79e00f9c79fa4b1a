// Unwinding takes microseconds and a launch can spare tens of nanoseconds, so each stack is unwound once.
//
// From a given stack pointer, a return address fixes the size of its frame and so where the next return
// address is stored. A frame with a frame pointer may have grown by alloca, and is fixed by that pointer,
// which an inner frame has saved. The stacks seen so far form a radix tree in which each node says which of
// those slots to read, at one load each. A stack whose words are not where the unwinder says (a signal frame,
// another architecture) is unwound every time.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace uvmprof::collector {

// The answers to one question about one thread's stacks.
class StackCache {
 public:
  // It is given the return addresses, innermost first.
  using Question = std::function<uint32_t(const std::vector<uint64_t>&)>;

  explicit StackCache(Question question);
  ~StackCache();

  // For the caller's stack. The question is asked only if that stack is new.
  uint32_t answer();

 private:
  struct Tree;

  Question question_;
  std::unique_ptr<Tree> tree_;
};

}  // namespace uvmprof::collector

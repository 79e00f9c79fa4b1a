// Follows each thread through the user's own Python lines, with sys.monitoring of CPython 3.12 and later.
//
// That interface serves several tools at once, so debuggers, coverage tools and profilers go on working. It
// can also switch an event off for one instruction: library code reports nothing, and hot lines are muted.
#pragma once

#include "collector/python/fault_lines.hpp"

namespace uvmprof::collector::python {

class LineFollower;

class LineEvents {
 public:
  explicit LineEvents(FaultLines& lines) : lines_(lines) {}

  // Has the interpreter start them at its next chance. It needs no GIL, and only the first call counts.
  void start_soon(const uvm::Ring& ring);

  // Null until then. It needs the GIL, and is never deleted.
  LineFollower* follower() const { return follower_; }

 private:
  void start();

  FaultLines& lines_;
  std::atomic<const uvm::Ring*> ring_ = nullptr;
  LineFollower* follower_ = nullptr;
};

}  // namespace uvmprof::collector::python

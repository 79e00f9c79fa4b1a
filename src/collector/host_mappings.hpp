#pragma once

#include "collector/recorder.hpp"

namespace uvmprof::collector {

// The process's address space, which is journalled after a failure so that a bad pointer can be described.
class HostMappings {
 public:
  explicit HostMappings(Recorder& recorder) : recorder_(recorder) {}

  // Only the first few calls do anything.
  void record_snapshot();

 private:
  Recorder& recorder_;
  std::atomic<int> snapshots_ = 0;
};

}  // namespace uvmprof::collector

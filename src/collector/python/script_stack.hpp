#pragma once

#include "collector/python/interpreter.hpp"
#include "collector/recorder.hpp"

namespace uvmprof::collector::python {

// One thread's Python stacks, each journalled the first time that it is seen.
class ScriptStacks {
 public:
  explicit ScriptStacks(Recorder& recorder) : recorder_(recorder) {}

  // The thread's script frames around `native`, or `native` itself if it has none.
  record::StackId with_script_frames(record::StackId native);

 private:
  Recorder& recorder_;
  std::vector<Frame> frames_;
  std::vector<uint64_t> fingerprints_;
  std::unordered_map<uint64_t, record::StackId> ids_;  // by the hash of the fingerprints
};

}  // namespace uvmprof::collector::python

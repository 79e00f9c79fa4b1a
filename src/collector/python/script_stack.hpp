#pragma once

#include "collector/python/interpreter.hpp"
#include "collector/recorder.hpp"

namespace uvmprof::collector::python {

// Frames that outlive their interpreter's, for another thread to use.
struct SavedFrames {
  uint64_t fingerprint = 0;
  std::vector<record::NamedFrame> frames;
};

record::NamedFrame name_frame(Recorder& recorder, const Frame& frame, LineBookmark& bookmark);

// One thread's Python stacks, each journalled the first time that it is seen.
class ScriptStacks {
 public:
  explicit ScriptStacks(Recorder& recorder) : recorder_(recorder) {}

  // The thread's script frames around `native`, and any `callers` around those. With neither, `native`
  // itself.
  record::StackId with_script_frames(record::StackId native, const SavedFrames* callers);

  std::shared_ptr<const SavedFrames> save();

 private:
  uint64_t fingerprint(std::initializer_list<uint64_t> others);
  std::vector<record::NamedFrame> named_frames();

  Recorder& recorder_;
  std::vector<Frame> frames_;
  LineBookmark bookmark_;
  std::vector<uint64_t> fingerprints_;
  std::unordered_map<uint64_t, record::StackId> ids_;                       // by the hash of the fingerprints
  std::unordered_map<uint64_t, std::shared_ptr<const SavedFrames>> saved_;  // likewise
};

}  // namespace uvmprof::collector::python

#include "collector/python/script_stack.hpp"

#include <filesystem>

#include "base/flat_map.hpp"

namespace uvmprof::collector::python {
namespace {

constexpr size_t kMostKnownStacks = 1 << 16;

// Names such as <string> and <frozen runpy> are not paths.
std::string absolute_path(const std::string& file) {
  if (file.empty() || file.starts_with('<')) return file;
  std::error_code no_working_folder;
  return std::filesystem::absolute(file, no_working_folder).lexically_normal();
}

}  // namespace

record::NamedFrame name_frame(Recorder& recorder, const Frame& frame, LineBookmark& bookmark) {
  return {.function = recorder.text(frame.function()),
          .file = recorder.text(absolute_path(frame.file())),
          .line = frame.line(bookmark)};
}

uint64_t ScriptStacks::fingerprint(std::initializer_list<uint64_t> others) {
  fingerprints_ = others;
  for (const Frame& frame : frames_) fingerprints_.push_back(frame.fingerprint());
  return HashWords()(fingerprints_);
}

std::vector<record::NamedFrame> ScriptStacks::named_frames() {
  std::vector<record::NamedFrame> named;
  for (const Frame& frame : frames_) named.push_back(name_frame(recorder_, frame, bookmark_));
  return named;
}

record::StackId ScriptStacks::with_script_frames(record::StackId native, const SavedFrames* callers) {
  if (!is_readable()) return native;
  read_frames(frames_);
  if (frames_.empty() && callers == nullptr) return native;

  const uint64_t key = fingerprint({static_cast<uint64_t>(native), callers ? callers->fingerprint : 0});
  if (const auto known = ids_.find(key); known != ids_.end()) return known->second;
  if (ids_.size() == kMostKnownStacks) ids_.clear();
  std::vector<record::NamedFrame> named = named_frames();
  if (callers != nullptr) named.insert(named.end(), callers->frames.begin(), callers->frames.end());
  const record::StackId id = recorder_.next_stack_id();
  recorder_.add(record::NamedStack{id, native}, named);
  return ids_[key] = id;
}

std::shared_ptr<const SavedFrames> ScriptStacks::save() {
  read_frames(frames_);
  const uint64_t key = fingerprint({});
  if (saved_.size() == kMostKnownStacks) saved_.clear();
  std::shared_ptr<const SavedFrames>& saved = saved_[key];
  if (!saved) saved = std::make_shared<SavedFrames>(SavedFrames{key, named_frames()});
  return saved;
}

}  // namespace uvmprof::collector::python

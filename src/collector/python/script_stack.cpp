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

record::StackId journal_stack(Recorder& recorder, std::span<const Frame> frames, record::StackId native) {
  std::vector<record::NamedFrame> named;
  for (const Frame& frame : frames) {
    named.push_back({.function = recorder.text(frame.function()),
                     .file = recorder.text(absolute_path(frame.file())),
                     .line = frame.line()});
  }
  const record::StackId id = recorder.next_stack_id();
  recorder.add(record::NamedStack{id, native}, named);
  return id;
}

}  // namespace

record::StackId ScriptStacks::with_script_frames(record::StackId native) {
  if (!is_readable()) return native;
  read_frames(frames_);
  if (frames_.empty()) return native;

  fingerprints_.assign(1, static_cast<uint64_t>(native));
  for (const Frame& frame : frames_) fingerprints_.push_back(frame.fingerprint());
  const uint64_t key = HashWords()(fingerprints_);
  if (const auto known = ids_.find(key); known != ids_.end()) return known->second;
  if (ids_.size() == kMostKnownStacks) ids_.clear();
  return ids_[key] = journal_stack(recorder_, frames_, native);
}

}  // namespace uvmprof::collector::python

#include "cupti/python/script_stack.hpp"

#include <filesystem>

#include "base/flat_map.hpp"
#include "cupti/python/interpreter.hpp"
#include "cupti/recorder.hpp"

namespace uvmprof::cupti::python {
namespace {

constexpr size_t kMostKnownStacks = 1 << 16;

struct ScriptStacks {
  std::vector<Frame> frames;
  std::vector<uint64_t> fingerprints;
  std::unordered_map<uint64_t, record::StackId> ids;  // by the hash of the fingerprints
};

// Names such as <string> and <frozen runpy> are not paths.
std::string absolute_path(const std::string& file) {
  if (file.empty() || file.starts_with('<')) return file;
  std::error_code no_working_folder;
  return std::filesystem::absolute(file, no_working_folder).lexically_normal();
}

record::StackId journal_stack(std::span<const Frame> frames, record::StackId native) {
  std::vector<record::NamedFrame> named;
  for (const Frame& frame : frames) {
    named.push_back({.function = recorder().text(frame.function()),
                     .file = recorder().text(absolute_path(frame.file())),
                     .line = frame.line()});
  }
  const record::StackId id = recorder().next_stack_id();
  recorder().add(record::NamedStack{id, native}, named);
  return id;
}

}  // namespace

record::StackId with_script_frames(record::StackId native) {
  if (!is_readable()) return native;
  auto& [frames, fingerprints, ids] = thread_state<ScriptStacks>();
  read_frames(frames);
  if (frames.empty()) return native;

  fingerprints.assign(1, static_cast<uint64_t>(native));
  for (const Frame& frame : frames) fingerprints.push_back(frame.fingerprint());
  const uint64_t key = HashWords()(fingerprints);
  if (const auto known = ids.find(key); known != ids.end()) return known->second;
  if (ids.size() == kMostKnownStacks) ids.clear();
  return ids[key] = journal_stack(frames, native);
}

}  // namespace uvmprof::cupti::python

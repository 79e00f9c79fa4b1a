// Gives each call stack an id, and journals it the first time that it is seen.
#pragma once

#include <map>

#include "collector/modules.hpp"
#include "collector/python/script_stack.hpp"
#include "collector/stacks/stack_cache.hpp"

namespace uvmprof::collector {

// The native stacks of all threads.
class KnownStacks {
 public:
  KnownStacks(Recorder& recorder, Modules& modules) : recorder_(recorder), modules_(modules) {}

  record::StackId id_of(const std::vector<uint64_t>& return_addresses);

 private:
  Recorder& recorder_;
  Modules& modules_;
  std::mutex mutex_;
  std::map<std::vector<uint64_t>, record::StackId> ids_;
};

// For one thread, which alone may call it.
class ThreadStacks {
 public:
  ThreadStacks(KnownStacks& known, Recorder& recorder);

  record::StackId current() {
    return script_.with_script_frames(static_cast<record::StackId>(native_.answer()));
  }
  record::StackId current_script_only() { return script_.with_script_frames({}); }

 private:
  StackCache native_;
  python::ScriptStacks script_;
};

}  // namespace uvmprof::collector

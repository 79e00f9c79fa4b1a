// Gives each call stack an id, and journals it the first time that it is seen.
#pragma once

#include <map>

#include "collector/modules.hpp"
#include "collector/python/script_stack.hpp"
#include "collector/pytorch.hpp"
#include "collector/stacks/stack_cache.hpp"

namespace uvmprof::collector {

// The native stacks of all threads.
class KnownStacks {
 public:
  // It is called with no lock held, when a thread first meets a stack.
  using Observer = std::function<void(std::span<const uint64_t> return_addresses)>;

  KnownStacks(Recorder& recorder, Modules& modules, Observer observer)
      : recorder_(recorder), modules_(modules), observer_(std::move(observer)) {}

  record::StackId id_of(const std::vector<uint64_t>& return_addresses);

 private:
  Recorder& recorder_;
  Modules& modules_;
  Observer observer_;
  std::mutex mutex_;
  std::map<std::vector<uint64_t>, record::StackId> ids_;
};

// For one thread, which alone may call it.
class ThreadStacks {
 public:
  ThreadStacks(KnownStacks& known, Recorder& recorder, PyTorch& pytorch);

  record::StackId current() { return with_script(static_cast<record::StackId>(native_.answer())); }
  record::StackId current_script_only() { return with_script({}); }
  std::shared_ptr<const python::SavedFrames> save_script() { return script_.save(); }

 private:
  record::StackId with_script(record::StackId native) {
    return script_.with_script_frames(native, is_autograds_ ? pytorch_.backward_caller().get() : nullptr);
  }

  PyTorch& pytorch_;
  const bool is_autograds_ = is_autograd_thread();
  StackCache native_;
  python::ScriptStacks script_;
};

}  // namespace uvmprof::collector

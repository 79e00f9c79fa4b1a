// The table of driver calls that are recorded. The driver's API is hooked rather than the runtime's, because
// every runtime, static or not, and every language binding ends up there.
#pragma once

#include <cupti.h>

#include <array>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "record/records.hpp"

namespace uvmprof::cupti {

struct NamedValue {
  const char* name;
  uint64_t value;
};

// One driver call, from its entry to its exit.
struct Call {
  const CUpti_CallbackData* data = nullptr;
  bool per_thread_stream = false;     // a _ptsz or _ptds variant, where the null stream is the thread's own
  int64_t entry_ns = 0;               // set by the hooks that need it
  record::StackId stack{};            // likewise
  bool launched = false;              // a Launch record was written
  bool captured = false;              // it made a graph node, so nothing runs now
  std::vector<NamedValue> arguments;  // worth showing if the call fails

  template <typename Parameters>
  const Parameters& parameters() const {
    return *static_cast<const Parameters*>(data->functionParams);
  }
};

using Handler = void (*)(Call&);

struct Hook {
  Handler on_entry = nullptr;
  Handler on_success = nullptr;
  bool per_thread_stream = false;
};

class Hooks {
 public:
  void add(CUpti_CallbackId id, std::string_view name, Handler on_entry, Handler on_success) {
    hooks_.at(id) = {on_entry, on_success, name.ends_with("_ptsz") || name.ends_with("_ptds")};
  }

  // A newer CUPTI has calls that this build has never heard of.
  Hook find(CUpti_CallbackId id) const { return id < hooks_.size() ? hooks_[id] : Hook{}; }

 private:
  std::array<Hook, CUPTI_DRIVER_TRACE_CBID_SIZE> hooks_;
};

void add_launch_hooks(Hooks& hooks);
void add_copy_hooks(Hooks& hooks);
void add_memory_hooks(Hooks& hooks);
void add_stream_hooks(Hooks& hooks);
void add_graph_hooks(Hooks& hooks);

template <typename Pointer>
uint64_t address_of(Pointer pointer) {
  if constexpr (std::is_pointer_v<Pointer>) {
    return reinterpret_cast<uint64_t>(pointer);
  } else {
    return pointer;
  }
}

}  // namespace uvmprof::cupti

// `Handlers` is a class template with `entry`, `success` or both, and is given the call's parameter struct.
#define UVMPROF_HOOK(hooks, name, Handlers)                                                                 \
  (hooks).add(CUPTI_DRIVER_TRACE_CBID_##name, #name, ::uvmprof::cupti::entry_of<Handlers<name##_params>>(), \
              ::uvmprof::cupti::success_of<Handlers<name##_params>>())

// The call and its variant for per-thread default streams.
#define UVMPROF_HOOK_BOTH(hooks, name, suffix, Handlers)                                                    \
  (hooks).add(CUPTI_DRIVER_TRACE_CBID_##name, #name, ::uvmprof::cupti::entry_of<Handlers<name##_params>>(), \
              ::uvmprof::cupti::success_of<Handlers<name##_params>>());                                     \
  UVMPROF_HOOK(hooks, name##_##suffix, Handlers)

namespace uvmprof::cupti {

template <typename Handlers>
constexpr Handler entry_of() {
  if constexpr (requires { &Handlers::entry; }) return &Handlers::entry;
  return nullptr;
}

template <typename Handlers>
constexpr Handler success_of() {
  if constexpr (requires { &Handlers::success; }) return &Handlers::success;
  return nullptr;
}

}  // namespace uvmprof::cupti

// The table of driver calls that are recorded. The driver's API is hooked rather than the runtime's, because
// every runtime, static or not, and every language binding ends up there.
#pragma once

#include <cupti.h>

#include <array>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "cupti/newer_calls.hpp"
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
  Handler on_failure = nullptr;
  bool per_thread_stream = false;

  explicit operator bool() const { return on_entry != nullptr || on_success != nullptr; }
};

class Hooks {
 public:
  // `Handlers` is a class with any of `entry`, `success` and `failure`.
  template <typename Handlers>
  void add(CUpti_CallbackId id, bool per_thread_stream = false) {
    Hook& hook = hooks_.at(id) = {.per_thread_stream = per_thread_stream};
    if constexpr (requires { &Handlers::entry; }) hook.on_entry = &Handlers::entry;
    if constexpr (requires { &Handlers::success; }) hook.on_success = &Handlers::success;
    if constexpr (requires { &Handlers::failure; }) hook.on_failure = &Handlers::failure;
  }

  void add(CUpti_CallbackId id, Handler on_entry, Handler on_success) {
    hooks_.at(id) = {on_entry, on_success};
  }

  // For a call of newer_calls.hpp, and its variant for per-thread default streams if it takes a stream.
  template <typename Parameters, template <typename> class Handlers>
  void add_newer() {
    add<Handlers<Parameters>>(Parameters::kId);
    if constexpr (requires { &Parameters::hStream; }) add<Handlers<Parameters>>(Parameters::kId + 1, true);
  }

  Hook find(CUpti_CallbackId id) const { return id < hooks_.size() ? hooks_[id] : Hook{}; }

 private:
  std::array<Hook, newer::kFirstUnknownId> hooks_;
};

void add_launch_hooks(Hooks& hooks);
void add_copy_hooks(Hooks& hooks);
void add_memory_hooks(Hooks& hooks);
void add_mapping_hooks(Hooks& hooks);
void add_advice_hooks(Hooks& hooks);
void add_stream_hooks(Hooks& hooks);
void add_wait_hooks(Hooks& hooks);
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

// `Handlers` is a class template, which is given the call's parameter struct.
#define UVMPROF_HOOK(hooks, name, Handlers) \
  (hooks).add<Handlers<name##_params>>(CUPTI_DRIVER_TRACE_CBID_##name)

// The call and its variant for per-thread default streams.
#define UVMPROF_HOOK_BOTH(hooks, name, suffix, Handlers)                \
  (hooks).add<Handlers<name##_params>>(CUPTI_DRIVER_TRACE_CBID_##name); \
  (hooks).add<Handlers<name##_##suffix##_params>>(CUPTI_DRIVER_TRACE_CBID_##name##_##suffix, true)

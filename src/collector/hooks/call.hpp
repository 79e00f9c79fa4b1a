#pragma once

#include <unordered_map>
#include <vector>

#include "collector/hooks/call_source.hpp"
#include "collector/recorder.hpp"

namespace uvmprof::collector {

struct Collector;
struct ThreadState;

// CUPTI's number for an API function. Its headers also give the struct of that function's parameters.
using CallId = uint32_t;

// A call as its source reports it, on entry and again on exit.
struct ApiCall {
  CallId id;
  const char* function;  // at the same address for every call of it
  const void* parameters;
  const char* kernel_symbol;  // of a launch; null if not at hand
  CUcontext context;          // the calling thread's
  uint32_t context_id;
  uint32_t correlation;  // tells this call from the process's others
};

struct NamedValue {
  const char* name;
  uint64_t value;
};

// The nodes that the driver clones as it instantiates a graph. It clones those of a child graph again, as it
// moves them into their parent.
struct NodeClones {
  struct Clone {
    CUgraphNode handle;  // null once destroyed
    uint64_t id;
  };

  std::unordered_map<CUgraphNode, CUgraphNode> originals;  // by clone
  std::unordered_map<CUgraphNode, Clone> latest;           // by original
};

// One driver call, from its entry to its exit. It is all that a hook is given.
struct Call {
  Collector& collector;
  ThreadState& thread;
  Recorder& recorder;
  const ApiCall* api = nullptr;
  bool per_thread_stream = false;     // a _ptsz or _ptds variant, where the null stream is the thread's own
  int64_t entry_ns = 0;               // set by the hooks that need it
  record::StackId stack{};            // likewise
  bool launched = false;              // a Launch record was written
  bool captured = false;              // it made a graph node, so nothing runs now
  std::vector<NamedValue> arguments;  // worth showing if the call fails
  std::optional<NodeClones> clones;   // while it instantiates a graph

  template <typename Parameters>
  const Parameters& parameters() const {
    return *static_cast<const Parameters*>(api->parameters);
  }
};

template <typename Pointer>
uint64_t address_of(Pointer pointer) {
  if constexpr (std::is_pointer_v<Pointer>) {
    return reinterpret_cast<uint64_t>(pointer);
  } else {
    return pointer;
  }
}

}  // namespace uvmprof::collector

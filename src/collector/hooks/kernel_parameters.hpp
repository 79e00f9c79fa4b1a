#pragma once

#include <array>
#include <vector>

#include "collector/hooks/call.hpp"

namespace uvmprof::collector {

// What one thread has learnt of the kernels that it launches.
struct KernelCache {
  struct Parameter {
    size_t offset;
    size_t bytes;
  };

  struct Kernel {
    record::TextId name;
    bool layout_known = false;
    std::vector<Parameter> parameters;
  };

  uint32_t epoch = 0;  // see Collector::kernel_epoch
  std::unordered_map<CUfunction, Kernel> by_handle;
};

struct KernelCall {
  CUfunction function;  // or a CUkernel
  const char* symbol;   // null if not at hand
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  void** parameters;
  void** extra;
};

// Describes the call, and replaces `arguments` with the words of its parameters that may be pointers.
record::Work describe_kernel(ThreadState& thread, const KernelCall& call,
                             std::vector<record::Argument>& arguments);

// Call when a module is unloaded, since function handles are reused.
void on_kernels_unloaded(Collector& collector);

}  // namespace uvmprof::collector

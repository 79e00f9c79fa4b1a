// RMM's memory resources are called through templates, which leave nothing to redirect. But cuDF's columns,
// device_uvector and Python's DeviceBuffer all get their memory through device_buffer, in librmm.so.
#pragma once

#include <cstdint>
#include <span>

#include "collector/plt_patching.hpp"

namespace uvmprof::collector {

class Rmm {
 public:
  // For each new stack. A pool takes its memory from CUDA before it hands any out.
  void hook_library_in(std::span<const uint64_t> return_addresses);

 private:
  AwaitedLibrary library_{"/librmm.so"};
};

}  // namespace uvmprof::collector

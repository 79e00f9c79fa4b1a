#pragma once

#include <cuda.h>

#include <array>
#include <vector>

#include "record/records.hpp"

namespace uvmprof::cupti {

struct KernelCall {
  CUfunction function;  // or a CUkernel
  const char* symbol;   // null if not at hand
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  void** parameters;
  void** extra;
};

// Describes the call, and replaces `arguments` with the words of its parameters that may be pointers.
record::Work describe_kernel(const KernelCall& call, std::vector<record::Argument>& arguments);

// Function handles are reused, so this is called when a module is unloaded.
void forget_kernel_handles();

}  // namespace uvmprof::cupti

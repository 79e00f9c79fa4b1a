#pragma once

#include <span>

#include "collector/hooks/driver_calls.hpp"
#include "collector/hooks/hook_table.hpp"

namespace uvmprof::collector {

// The calls that launch a kernel or a graph. A plan finds a launch by counting these, so it must hook the
// same ones as the recording that it was made from.
template <template <typename> class KernelHandlers>
void hook_kernel_launches(HookTable& hooks) {
  UVMPROF_HOOK_BOTH(hooks, cuLaunchKernel, ptsz, KernelHandlers);
  UVMPROF_HOOK_BOTH(hooks, cuLaunchKernelEx, ptsz, KernelHandlers);
  UVMPROF_HOOK_BOTH(hooks, cuLaunchCooperativeKernel, ptsz, KernelHandlers);
}

template <template <typename> class GraphHandlers>
void hook_graph_launches(HookTable& hooks) {
  UVMPROF_HOOK_BOTH(hooks, cuGraphLaunch, ptsz, GraphHandlers);
}

// The struct that has such a call's `hStream`, and a kernel's grid. If it is null, the call is no launch.
template <typename Parameters>
const auto* launch_config(const Parameters& launch) {
  if constexpr (requires { launch.config; }) {
    return launch.config;
  } else {
    return &launch;
  }
}

struct LaunchDetails {
  std::span<const record::Argument> arguments;
  uint32_t graph = 0;
  uint32_t executions = 1;
};

// Journals work on entry to its call, so that it is known even if the call never returns.
void record_launch(Call& call, CUstream stream, record::Work work, const LaunchDetails& details = {});

void record_outcome(const Call& call, record::Outcome outcome);

record::Work describe_copy(const CUDA_MEMCPY3D& copy);

// The bytes from the first to the last of `rows` rows.
constexpr uint64_t strided_bytes(uint64_t row_bytes, uint64_t pitch, uint64_t rows) {
  return rows == 0 ? 0 : (rows - 1) * pitch + row_bytes;
}

}  // namespace uvmprof::collector

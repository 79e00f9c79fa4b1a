#include "cupti/launches.hpp"

#include "cupti/call_stacks.hpp"
#include "cupti/kernel_parameters.hpp"
#include "cupti/recorder.hpp"
#include "cupti/waits.hpp"

namespace uvmprof::cupti {
namespace {

template <typename Shape>
void launch_kernel(Call& call, const Shape& shape, CUfunction function, void** parameters, void** extra) {
  auto& arguments = thread_state<std::vector<record::Argument>>();
  const record::Work work = describe_kernel({.function = function,
                                             .symbol = call.data->symbolName,
                                             .grid = {shape.gridDimX, shape.gridDimY, shape.gridDimZ},
                                             .block = {shape.blockDimX, shape.blockDimY, shape.blockDimZ},
                                             .parameters = parameters,
                                             .extra = extra},
                                            arguments);
  record_launch(call, shape.hStream, work, {.arguments = arguments});
}

template <typename Parameters>
struct LaunchKernel {
  static void entry(Call& call) {
    const auto& launch = call.parameters<Parameters>();
    if constexpr (requires { launch.config; }) {
      if (launch.config != nullptr)
        launch_kernel(call, *launch.config, launch.f, launch.kernelParams, launch.extra);
    } else if constexpr (requires { launch.extra; }) {
      launch_kernel(call, launch, launch.f, launch.kernelParams, launch.extra);
    } else {
      launch_kernel(call, launch, launch.f, launch.kernelParams, nullptr);
    }
  }
};

}  // namespace

void record_launch(Call& call, CUstream stream, record::Work work, const LaunchDetails& details) {
  work.stack = current_stack();
  const StreamId on = stream_id(call, stream);
  call.entry_ns = record::now_ns();
  call.launched = true;
  recorder().add(record::Launch{.time_ns = call.entry_ns,
                                .work = work,
                                .correlation = call.data->correlationId,
                                .context = on.context,
                                .stream = on.stream,
                                .thread = thread_id(),
                                .graph = details.graph,
                                .executions = details.executions},
                 details.arguments);
  launched_since_possible_wait.store(true, std::memory_order_relaxed);
}

void record_outcome(const Call& call, record::Outcome outcome) {
  recorder().add(record::Execution{
      .end_ns = record::now_ns(), .correlation = call.data->correlationId, .outcome = outcome});
}

void add_launch_hooks(Hooks& hooks) {
  UVMPROF_HOOK_BOTH(hooks, cuLaunchKernel, ptsz, LaunchKernel);
  UVMPROF_HOOK_BOTH(hooks, cuLaunchKernelEx, ptsz, LaunchKernel);
  UVMPROF_HOOK_BOTH(hooks, cuLaunchCooperativeKernel, ptsz, LaunchKernel);
}

}  // namespace uvmprof::cupti

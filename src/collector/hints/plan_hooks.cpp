#include "collector/hints/plan_hooks.hpp"

#include "collector/collector.hpp"
#include "collector/hints/plan_follower.hpp"
#include "collector/hooks/launches.hpp"

namespace uvmprof::collector::hints {
namespace {

PlanFollower& follower(const Call& call) { return *call.collector.plan; }

template <typename Parameters>
struct Launch {
  static void entry(Call& call) {
    if (const auto* config = launch_config(call.parameters<Parameters>()))
      follower(call).on_launch(call, explicit_stream(call, config->hStream));
  }

  static void success(Call& call) { follower(call).note_time(); }
};

template <typename Parameters>
struct Allocate {
  static void success(Call& call) {
    const auto& request = call.parameters<Parameters>();
    follower(call).on_allocation(call, *request.dptr, static_cast<int64_t>(request.bytesize));
  }
};

template <typename Parameters>
struct Free {
  // On entry, because the address can be handed out again before the call returns.
  static void entry(Call& call) { follower(call).on_free(call.parameters<Parameters>().dptr); }
  static void success(Call& call) { follower(call).note_time(); }
};

template <typename Parameters>
struct WaitForStream {
  static void success(Call& call) {
    follower(call).on_wait(call, explicit_stream(call, stream_of(call.parameters<Parameters>())));
  }
};

void wait_for_any_stream(Call& call) { follower(call).on_wait(call, nullptr); }

template <typename Parameters>
struct BeginCapture {
  static void success(Call& call) { follower(call).on_capture(true); }
};

// If ending fails, the capture may still be open, and hints stay off.
template <typename Parameters>
struct EndCapture {
  static void success(Call& call) { follower(call).on_capture(false); }
};

template <typename Parameters>
struct NoteTime {
  static void success(Call& call) { follower(call).note_time(); }
};

}  // namespace

HookTable plan_hooks() {
  HookTable hooks;
  hook_kernel_launches<Launch>(hooks);
  hook_graph_launches<Launch>(hooks);
  UVMPROF_HOOK(hooks, cuMemAllocManaged, Allocate);
  UVMPROF_HOOK(hooks, cuMemFree_v2, Free);
  UVMPROF_HOOK_BOTH(hooks, cuStreamSynchronize, ptsz, WaitForStream);
  UVMPROF_HOOK_BOTH(hooks, cuStreamQuery, ptsz, WaitForStream);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpyDtoH_v2, ptds, WaitForStream);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpy, ptds, NoteTime);
  UVMPROF_HOOK_BOTH(hooks, cuStreamBeginCapture_v2, ptsz, BeginCapture);
  UVMPROF_HOOK_BOTH(hooks, cuStreamBeginCaptureToGraph, ptsz, BeginCapture);
  UVMPROF_HOOK_BOTH(hooks, cuStreamEndCapture, ptsz, EndCapture);
  hooks.add(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, nullptr, wait_for_any_stream);
  hooks.add(CUPTI_DRIVER_TRACE_CBID_cuEventSynchronize, nullptr, wait_for_any_stream);
  hooks.add(CUPTI_DRIVER_TRACE_CBID_cuEventQuery, nullptr, wait_for_any_stream);
  hooks.add(newer::CtxSynchronize::kId, nullptr, wait_for_any_stream);
  return hooks;
}

}  // namespace uvmprof::collector::hints

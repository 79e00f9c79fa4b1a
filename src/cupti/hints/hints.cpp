// The driver calls that a plan is keyed by.
#include "cupti/hints/hints.hpp"

#include "base/files.hpp"
#include "cupti/hints/follower.hpp"
#include "cupti/recorder.hpp"
#include "cupti/streams.hpp"

namespace uvmprof::cupti::hints {
namespace {

// Never destroyed, since CUDA calls go on during exit.
struct Session {
  Hooks hooks;
  Mapping outcome;
  std::optional<Follower> follower;
};

Follower& follower() { return *process_state<Session>().follower; }

CUstream explicit_stream(const Call& call, CUstream stream) {
  return stream != nullptr ? stream : call.per_thread_stream ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

template <typename Parameters>
struct Launch {
  static void entry(Call& call) {
    const auto& launch = call.parameters<Parameters>();
    if constexpr (requires { launch.config; }) {
      if (launch.config != nullptr) follower().on_launch(call, explicit_stream(call, launch.config->hStream));
    } else {
      follower().on_launch(call, explicit_stream(call, launch.hStream));
    }
  }

  static void success(Call& /*call*/) { follower().note_time(); }
};

template <typename Parameters>
struct Allocate {
  static void success(Call& call) {
    const auto& request = call.parameters<Parameters>();
    follower().on_allocation(call, *request.dptr, static_cast<int64_t>(request.bytesize));
  }
};

template <typename Parameters>
struct Free {
  // On entry, because the address can be handed out again before the call returns.
  static void entry(Call& call) { follower().on_free(call.parameters<Parameters>().dptr); }
  static void success(Call& /*call*/) { follower().note_time(); }
};

template <typename Parameters>
struct WaitForStream {
  static void success(Call& call) {
    follower().on_wait(call, explicit_stream(call, stream_of(call.parameters<Parameters>())));
  }
};

void wait_for_any_stream(Call& call) { follower().on_wait(call, nullptr); }

template <typename Parameters>
struct BeginCapture {
  static void success(Call& /*call*/) { follower().on_capture(true); }
};

// If ending fails, the capture may still be open, and hints stay off.
template <typename Parameters>
struct EndCapture {
  static void success(Call& /*call*/) { follower().on_capture(false); }
};

template <typename Parameters>
struct Other {
  static void success(Call& /*call*/) { follower().note_time(); }
};

void add_hooks(Hooks& hooks) {
  UVMPROF_HOOK_BOTH(hooks, cuLaunchKernel, ptsz, Launch);
  UVMPROF_HOOK_BOTH(hooks, cuLaunchKernelEx, ptsz, Launch);
  UVMPROF_HOOK_BOTH(hooks, cuLaunchCooperativeKernel, ptsz, Launch);
  UVMPROF_HOOK_BOTH(hooks, cuGraphLaunch, ptsz, Launch);
  UVMPROF_HOOK(hooks, cuMemAllocManaged, Allocate);
  UVMPROF_HOOK(hooks, cuMemFree_v2, Free);
  UVMPROF_HOOK_BOTH(hooks, cuStreamSynchronize, ptsz, WaitForStream);
  UVMPROF_HOOK_BOTH(hooks, cuStreamQuery, ptsz, WaitForStream);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpyDtoH_v2, ptds, WaitForStream);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpy, ptds, Other);
  UVMPROF_HOOK_BOTH(hooks, cuStreamBeginCapture_v2, ptsz, BeginCapture);
  UVMPROF_HOOK_BOTH(hooks, cuStreamBeginCaptureToGraph, ptsz, BeginCapture);
  UVMPROF_HOOK_BOTH(hooks, cuStreamEndCapture, ptsz, EndCapture);
  hooks.add(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, nullptr, wait_for_any_stream);
  hooks.add(CUPTI_DRIVER_TRACE_CBID_cuEventSynchronize, nullptr, wait_for_any_stream);
  hooks.add(CUPTI_DRIVER_TRACE_CBID_cuEventQuery, nullptr, wait_for_any_stream);
  hooks.add(newer::CtxSynchronize::kId, nullptr, wait_for_any_stream);
}

void CUPTIAPI on_callback(void* /*state*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId id,
                          const void* data) {
  if (std::exchange(inside_collector, true)) return;
  const int program_errno = errno;
  try {
    on_driver_call(id, *static_cast<const CUpti_CallbackData*>(data));
  } catch (...) {  // NOLINT(bugprone-empty-catch): a hint that is lost does no harm
  }
  errno = program_errno;
  inside_collector = false;
}

void subscribe() {
  CUpti_SubscriberHandle handle = nullptr;
  if (std::getenv(record::kPlanVariable) == nullptr ||
      cuptiSubscribe(&handle, on_callback, nullptr) != CUPTI_SUCCESS || !load_plan()) {
    return;
  }
  // CUPTI passes on the calls that are newer than itself only as part of the whole domain.
  cuptiEnableDomain(1, handle, CUPTI_CB_DOMAIN_DRIVER_API);
  for (CUpti_CallbackId id = 1; id < newer::kFirstUnknownId; ++id) {
    if (!process_state<Session>().hooks.find(id))
      cuptiEnableCallback(0, handle, CUPTI_CB_DOMAIN_DRIVER_API, id);
  }
}

}  // namespace

bool load_plan() {
  const char* plan_path = std::getenv(record::kPlanVariable);
  const char* outcome_path = std::getenv(record::kOutcomeVariable);
  if (plan_path == nullptr || outcome_path == nullptr) return false;
  const std::optional<std::string> text = read_file(plan_path);
  const FileDescriptor file(open(outcome_path, O_RDWR | O_CLOEXEC));
  if (!text || lseek(file.get(), 0, SEEK_END) < off_t{sizeof(record::PlanOutcome)}) return false;
  Session& session = process_state<Session>();
  session.outcome = Mapping(file.get(), sizeof(record::PlanOutcome), PROT_READ | PROT_WRITE);
  if (!session.outcome) return false;
  session.follower.emplace(record::parse_plan(*text),
                           *reinterpret_cast<record::PlanOutcome*>(session.outcome.data()));
  add_hooks(session.hooks);
  return true;
}

void on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData& data) {
  const Hook hook = process_state<Session>().hooks.find(id);
  const bool is_entry = data.callbackSite == CUPTI_API_ENTER;
  const Handler handler = is_entry ? hook.on_entry : hook.on_success;
  const auto* returned = static_cast<const CUresult*>(data.functionReturnValue);
  if (handler == nullptr || (!is_entry && returned != nullptr && *returned != CUDA_SUCCESS)) return;
  Call call{.data = &data, .per_thread_stream = hook.per_thread_stream};
  handler(call);
}

void follow_plan_unrecorded() noexcept {
  try {
    static std::once_flag once;
    std::call_once(once, subscribe);
  } catch (...) {  // NOLINT(bugprone-empty-catch): uvmprof sees that no process followed the plan
  }
}

}  // namespace uvmprof::cupti::hints

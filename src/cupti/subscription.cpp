// The collector's entry point. It subscribes to CUPTI, and passes its callbacks on to the hooks.
#include <dlfcn.h>

#include "collector/collector.hpp"
#include "collector/hints/plan_follower.hpp"
#include "collector/hooks/dispatch.hpp"
#include "cupti/counter_source.hpp"
#include "cupti/cupti_calls.hpp"

namespace uvmprof::cupti {
namespace {

using namespace collector;
using namespace std::chrono_literals;
using record::FactKey;

class Subscription final : public CuptiCalls, ActivityFlusher {
 public:
  explicit Subscription(Collector& collector) : collector_(collector) {}

  void record_calls();

  // With only the callbacks that the plan needs.
  void follow_plan_only();

 private:
  static void CUPTIAPI on_callback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                   const void* data);
  void on_resource(CUpti_CallbackId id, const CUpti_ResourceData* resource);
  std::string subscribe();
  bool is_still_subscribed();
  void record_loss(const char* why);

  void on_context_lost() override { activity_.flush_all(); }

  int64_t flush_complete() override {
    return is_still_subscribed() ? activity_.flush_complete() : record::now_ns();
  }

  void flush_all() override {
    if (is_still_subscribed()) activity_.flush_all();
  }

  // CUPTI reads its own ring of paging events when it is flushed, and loses what did not fit.
  std::chrono::milliseconds pause_between_flushes() const override {
    return activity_.has_paging() ? 2ms : 40ms;
  }

  Collector& collector_;
  Recorder& recorder_ = collector_.recorder;
  Activity activity_{recorder_};
  CounterSource counters_{recorder_};
  CUpti_SubscriberHandle handle_ = nullptr;
  std::atomic<bool> is_subscribed_ = false;
};

void on_api_call(ThreadState& thread, bool is_driver, CUpti_CallbackId id, const CUpti_CallbackData& data) {
  const ApiCall call{.id = id,
                     .function = data.functionName,
                     .parameters = data.functionParams,
                     .kernel_symbol = data.symbolName,
                     .context = data.context,
                     .context_id = data.contextUid,
                     .correlation = data.correlationId};
  if (data.callbackSite == CUPTI_API_ENTER)
    return is_driver ? enter_driver_call(thread, call) : enter_runtime_call(thread, call);
  const int result =
      data.functionReturnValue == nullptr ? 0 : *static_cast<const int*>(data.functionReturnValue);
  is_driver ? exit_driver_call(thread, call, static_cast<CUresult>(result))
            : exit_runtime_call(thread, call, result);
}

void Subscription::on_resource(CUpti_CallbackId id, const CUpti_ResourceData* resource) {
  const auto graph = [&] { return static_cast<const CUpti_GraphData*>(resource->resourceDescriptor); };
  const auto start_loop = [this] {
    collector_.main_loop.start({.activity = this, .fallback_paging = &counters_});
  };
  const auto thread = [this]() -> ThreadState& { return this_thread(collector_); };
  switch (id) {
    // Paging records cannot be asked for any earlier.
    case CUPTI_CBID_RESOURCE_CU_INIT_FINISHED: return start_loop();
    case CUPTI_CBID_RESOURCE_CONTEXT_CREATED:
      start_loop();
      return on_context_created(collector_, resource->context);
    case CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING:
      return on_context_destroyed(thread(), resource->context);
    case CUPTI_CBID_RESOURCE_STREAM_CREATED:
      return collector_.streams.add(resource->resourceHandle.stream, resource->context);
    case CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING:
      if (resource->resourceHandle.stream == nullptr)
        return collector_.streams.forget_context(resource->context);
      return collector_.streams.forget(resource->resourceHandle.stream);
    case CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING: return on_kernels_unloaded(collector_);
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED: return on_node_created(thread().call, graph()->node);
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED:
      return on_node_cloned(thread().call, graph()->node, graph()->originalNode);
    case CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING:
      return on_node_destroyed(thread().call, graph()->node);
    default: return;
  }
}

void CUPTIAPI Subscription::on_callback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                        const void* data) {
  Subscription& subscription = *static_cast<Subscription*>(self);
  guarded(subscription.recorder_, [&] {
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
      on_api_call(this_thread(subscription.collector_), domain == CUPTI_CB_DOMAIN_DRIVER_API, id,
                  *static_cast<const CUpti_CallbackData*>(data));
    } else if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
      subscription.on_resource(id, static_cast<const CUpti_ResourceData*>(data));
    } else if (domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR) {
      subscription.record_loss("CUPTI stopped after an error of its own");
    }
  });
}

// A callback costs time even if it does nothing. These are called once or more for every launch, and either
// cannot fail, only repeat an earlier error, return no error code, or are seen in the driver anyway.
void mute_hot_calls(CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain, uint32_t ids,
                    std::initializer_list<std::string_view> prefixes) {
  for (uint32_t id = 1; id < ids; ++id) {
    const char* name = nullptr;
    if (cuptiGetCallbackName(domain, id, &name) != CUPTI_SUCCESS || name == nullptr) continue;
    for (const std::string_view prefix : prefixes) {
      if (std::string_view(name).starts_with(prefix)) cuptiEnableCallback(0, handle, domain, id);
    }
  }
}

std::string why_refused(CUptiResult result) {
  switch (result) {
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED: return "another tool holds CUPTI";
    case CUPTI_ERROR_NOT_INITIALIZED:
      return "CUPTI did not start, as when it is too new for the driver (use a uvmprof built with the "
             "driver's CUDA version)";
    case CUPTI_ERROR_INVALID_DEVICE:
      return "CUPTI does not support this GPU (use a uvmprof built with a CUDA version that does)";
    default: return "CUPTI refused to start with " + result_name(result);
  }
}

// Returns what went wrong, or nothing.
std::string Subscription::subscribe() {
  if (const CUptiResult result = cuptiSubscribe(&handle_, on_callback, this)) return why_refused(result);
  bool enabled = cuptiEnableDomain(1, handle_, CUPTI_CB_DOMAIN_DRIVER_API) == CUPTI_SUCCESS;
  // Not the whole domain: one of its callbacks fires at every launch, and costs more than recording it.
  for (const CUpti_CallbackId id :
       {CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
        CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, CUPTI_CBID_RESOURCE_STREAM_CREATED,
        CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
        CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
        CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING}) {
    enabled = enabled && cuptiEnableCallback(1, handle_, CUPTI_CB_DOMAIN_RESOURCE, id) == CUPTI_SUCCESS;
  }
  if (!enabled) {
    cuptiUnsubscribe(handle_);
    return "CUPTI refused to enable its callbacks";
  }
  cuptiEnableDomain(1, handle_, CUPTI_CB_DOMAIN_RUNTIME_API);
  cuptiEnableDomain(1, handle_, CUPTI_CB_DOMAIN_STATE);
  mute_hot_calls(handle_, CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_SIZE,
                 {"cudaLaunchKernel", "__cuda", "cudaGetLastError", "cudaPeekAtLastError", "cudaGetError",
                  "cudaGetDevice_", "cudaStreamIsCapturing", "cudaCreateChannelDesc"});
  mute_hot_calls(
      handle_, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_SIZE,
      {"cuGetProcAddress", "cuCtxGetCurrent", "cuCtxGetDevice", "cuKernelGetName", "cuPointerGetAttribute",
       "cuDevicePrimaryCtxGetState", "cuDeviceGetAttribute", "cuStreamIsCapturing", "cuGetError"});
  return {};
}

void Subscription::record_loss(const char* why) {
  if (!is_subscribed_.exchange(false)) return;
  recorder_.fact(FactKey::source_note, why);
  recorder_.report(record::EventKind::launch, record::Coverage::lossy);
  recorder_.report(record::EventKind::allocation, record::Coverage::lossy);
}

bool Subscription::is_still_subscribed() {
  if (!is_subscribed_) return false;
  uint32_t enabled = 0;
  cuptiGetCallbackState(&enabled, handle_, CUPTI_CB_DOMAIN_DRIVER_API,
                        CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
  if (enabled == 0) record_loss("another tool took CUPTI over while the program ran");
  return enabled != 0;
}

void record_cupti_version(Recorder& recorder) {
  if (uint32_t version = 0; cuptiGetVersion(&version) == CUPTI_SUCCESS) {
    recorder.fact(FactKey::cupti_version, std::to_string(version));
    // The loader uses a copy that the program has loaded, or one on LD_LIBRARY_PATH, before uvmprof's own.
    if (version < CUPTI_API_VERSION) {
      recorder.fact(FactKey::source_note,
                    "the program's CUPTI (" + std::to_string(version) + ") is older than uvmprof's (" +
                        std::to_string(CUPTI_API_VERSION) + ") and was used in its place");
    }
  }
  if (Dl_info library{}; dladdr(reinterpret_cast<void*>(&cuptiGetVersion), &library) != 0) {
    recorder.fact(FactKey::cupti_library, library.dli_fname);
  }
}

void Subscription::record_calls() {
  record_cupti_version(recorder_);
  if (std::string obstacle = subscribe(); !obstacle.empty())
    return collector_.main_loop.start_by_polling(
        {.calls_obstacle = std::move(obstacle), .fallback_paging = &counters_});
  is_subscribed_ = true;
  counters_.read_through(activity_);
  hints::load_plan(collector_);
  if (!activity_.start()) recorder_.report(record::EventKind::launch_time, record::Coverage::lossy);
}

void Subscription::follow_plan_only() {
  if (cuptiSubscribe(&handle_, on_callback, this) != CUPTI_SUCCESS || !hints::load_plan(collector_)) return;
  // CUPTI passes on the calls that are newer than itself only as part of the whole domain.
  cuptiEnableDomain(1, handle_, CUPTI_CB_DOMAIN_DRIVER_API);
  const HookTable& hooks = collector_.plan.load()->hooks();
  for (CallId id = 1; id < kFirstUnknownCall; ++id) {
    if (!hooks.find(id)) cuptiEnableCallback(0, handle_, CUPTI_CB_DOMAIN_DRIVER_API, id);
  }
}

void record_through_cupti(Collector& collector) {
  auto owned = std::make_unique<Subscription>(collector);
  Subscription& subscription = *owned;
  begin_recording_calls(collector, std::move(owned));
  subscription.record_calls();
}

// This collector has no journal, so a forked child may go on using it.
void follow_plan_unrecorded() noexcept try {
  if (std::getenv(record::kPlanVariable) == nullptr) return;
  static Collector* const collector = new Collector({}, nullptr);
  std::call_once(collector->call_source_chosen, [] {
    auto* subscription = new Subscription(*collector);
    collector->call_source.reset(subscription);
    subscription->follow_plan_only();
  });
} catch (...) {
  // uvmprof sees that no process followed the plan.
}

}  // namespace
}  // namespace uvmprof::cupti

// The driver calls this while CUDA initialises, because CUDA_INJECTION64_PATH names this library.
extern "C" int InitializeInjection() {
  using namespace uvmprof::cupti;
  if (Collector* collector = start_recording()) {
    guarded(collector->recorder,
            [&] { std::call_once(collector->call_source_chosen, record_through_cupti, *collector); });
  } else {
    follow_plan_unrecorded();
  }
  return 1;
}

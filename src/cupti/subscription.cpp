// The collector's entry point, and the dispatch of CUPTI's callbacks.
#include "cupti/subscription.hpp"

#include "cupti/activity.hpp"
#include "cupti/call_stacks.hpp"
#include "cupti/driver_api.hpp"
#include "cupti/failures.hpp"
#include "cupti/graphs.hpp"
#include "cupti/hints/hints.hpp"
#include "cupti/host_copies.hpp"
#include "cupti/imports.hpp"
#include "cupti/kernel_parameters.hpp"
#include "cupti/launches.hpp"
#include "cupti/paging_source.hpp"
#include "cupti/periodic_thread.hpp"
#include "cupti/platform.hpp"
#include "cupti/signals.hpp"
#include "cupti/waits.hpp"

namespace uvmprof::cupti {
namespace {

using record::Outcome;

struct Subscription {
  Hooks hooks;
  CUpti_SubscriberHandle handle = nullptr;
  std::atomic<bool> alive = false;
  std::string obstacle;  // why it never was
  bool has_plan = false;
  std::once_flag started;
  PeriodicThread waiting_for_cuda;  // only without CUPTI
};

// One look-up serves both, on the path of every call.
struct CallingThread {
  Call call;
  SignalStack signal_stack;
};

void lose_subscription(Subscription& subscription, const char* why) {
  if (!subscription.alive.exchange(false)) return;
  recorder().fact(record::FactKey::source_note, why);
  recorder().report(record::EventKind::launch, record::Coverage::lossy);
  recorder().report(record::EventKind::allocation, record::Coverage::lossy);
}

[[noreturn]] void exit_at_once(int status) {
  publish_before_death();
  _exit(status);
}

void start_once(Subscription& subscription) {
  std::call_once(subscription.started, [&] {
    start_paging_source(subscription.obstacle);
    std::atexit([] { guarded(finish_paging_source); });
    redirect_imports([](std::string_view name) {
      return name == "_exit" ? reinterpret_cast<void*>(exit_at_once) : nullptr;
    });
  });
}

void on_driver_call(const Hook& hook, const CUpti_CallbackData& data) {
  Call& call = thread_state<CallingThread>().call;
  call.data = &data;
  if (data.callbackSite == CUPTI_API_ENTER) {
    call.per_thread_stream = hook.per_thread_stream;
    call.launched = call.captured = false;
    call.stack = {};
    call.arguments.clear();
    if (hook.on_entry != nullptr) hook.on_entry(call);
    return;
  }
  const auto* returned = static_cast<const CUresult*>(data.functionReturnValue);
  if (returned != nullptr && *returned != CUDA_SUCCESS) {
    if (call.launched) record_outcome(call, Outcome::rejected);
    if (hook.on_failure != nullptr) hook.on_failure(call);
    on_driver_failure(call, *returned);
  } else if (call.launched && call.captured) {
    record_outcome(call, Outcome::captured);
  } else if (hook.on_success != nullptr) {
    hook.on_success(call);
  }
  call.launched = false;
}

void on_context(Subscription& subscription, CUcontext context, bool created) {
  uint32_t id = 0;
  uint32_t device = 0;
  if (cuptiGetContextId(context, &id) != CUPTI_SUCCESS) return;
  if (created) {
    start_once(subscription);
    if (cuptiGetDeviceId(context, &device) == CUPTI_SUCCESS)
      recorder().add(record::Context{id, static_cast<int32_t>(device)});
    record_processors();
  } else {
    const record::StackId stack = current_stack();
    recorder().add(record::ContextDestroyed{record::now_ns(), id, stack});
    forget_kernel_handles();
    on_stream_destroyed(nullptr, context);
    unwatch_host_copies_of(id);
  }
}

void on_resource(Subscription& subscription, CUpti_CallbackId id, const CUpti_ResourceData* resource) {
  const auto graph = [&]() -> const CUpti_GraphData& {
    return *static_cast<const CUpti_GraphData*>(resource->resourceDescriptor);
  };
  switch (id) {
    // Paging records cannot be asked for any earlier.
    case CUPTI_CBID_RESOURCE_CU_INIT_FINISHED: return start_once(subscription);
    case CUPTI_CBID_RESOURCE_CONTEXT_CREATED: return on_context(subscription, resource->context, true);
    case CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING:
      return on_context(subscription, resource->context, false);
    case CUPTI_CBID_RESOURCE_STREAM_CREATED:
      return on_stream_created(resource->resourceHandle.stream, resource->context);
    case CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING:
      return on_stream_destroyed(resource->resourceHandle.stream, resource->context);
    case CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING: return forget_kernel_handles();
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED:
      thread_state<CallingThread>().call.captured = true;
      return on_node_created(graph());
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED: return on_node_cloned(graph());
    case CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING: return on_node_destroyed(graph());
    default: return;
  }
}

void CUPTIAPI on_callback(void* state, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  guarded([&] {
    Subscription& subscription = *static_cast<Subscription*>(state);
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API) {
      const auto& call = *static_cast<const CUpti_CallbackData*>(data);
      if (subscription.has_plan && call.callbackSite == CUPTI_API_ENTER) hints::on_driver_call(id, call);
      on_driver_call(subscription.hooks.find(id), call);
      if (id >= newer::kFirstUnknownId && call.callbackSite == CUPTI_API_EXIT)
        record_unknown_call(id, call.functionName);
      if (subscription.has_plan && call.callbackSite == CUPTI_API_EXIT) hints::on_driver_call(id, call);
    } else if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
      on_runtime_call(id, *static_cast<const CUpti_CallbackData*>(data));
    } else if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
      on_resource(subscription, id, static_cast<const CUpti_ResourceData*>(data));
    } else if (domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR) {
      lose_subscription(subscription, "CUPTI stopped after an error of its own");
    }
  });
}

void add_hooks(Hooks& hooks) {
  add_launch_hooks(hooks);
  add_copy_hooks(hooks);
  add_memory_hooks(hooks);
  add_mapping_hooks(hooks);
  add_advice_hooks(hooks);
  add_stream_hooks(hooks);
  add_wait_hooks(hooks);
  add_graph_hooks(hooks);
  hooks.add(
      CUPTI_DRIVER_TRACE_CBID_cuProfilerStart, [](Call&) { set_profiler_started(true); }, nullptr);
  hooks.add(
      CUPTI_DRIVER_TRACE_CBID_cuProfilerStop, [](Call&) { set_profiler_started(false); }, nullptr);
  hooks.add(
      CUPTI_DRIVER_TRACE_CBID_cuLibraryUnload, [](Call&) { forget_kernel_handles(); }, nullptr);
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
std::string subscribe(Subscription& subscription) {
  if (const CUptiResult result = cuptiSubscribe(&subscription.handle, on_callback, &subscription))
    return why_refused(result);
  CUpti_SubscriberHandle handle = subscription.handle;
  bool enabled = cuptiEnableDomain(1, handle, CUPTI_CB_DOMAIN_DRIVER_API) == CUPTI_SUCCESS;
  // Not the whole domain: one of its callbacks fires at every launch, and costs more than recording the
  // launch.
  for (const CUpti_CallbackId id :
       {CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
        CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, CUPTI_CBID_RESOURCE_STREAM_CREATED,
        CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
        CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
        CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING}) {
    enabled = enabled && cuptiEnableCallback(1, handle, CUPTI_CB_DOMAIN_RESOURCE, id) == CUPTI_SUCCESS;
  }
  if (!enabled) {
    cuptiUnsubscribe(handle);
    return "CUPTI refused to enable its callbacks";
  }
  cuptiEnableDomain(1, handle, CUPTI_CB_DOMAIN_RUNTIME_API);
  cuptiEnableDomain(1, handle, CUPTI_CB_DOMAIN_STATE);
  mute_hot_calls(handle, CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_SIZE,
                 {"cudaLaunchKernel", "__cuda", "cudaGetLastError", "cudaPeekAtLastError", "cudaGetError",
                  "cudaGetDevice_", "cudaStreamIsCapturing", "cudaCreateChannelDesc"});
  mute_hot_calls(
      handle, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_SIZE,
      {"cuGetProcAddress", "cuCtxGetCurrent", "cuCtxGetDevice", "cuKernelGetName", "cuPointerGetAttribute",
       "cuDevicePrimaryCtxGetState", "cuDeviceGetAttribute", "cuStreamIsCapturing", "cuGetError"});
  return {};
}

void start_collector() {
  Subscription& subscription = process_state<Subscription>();
  record_process_start();  // an annotation may have opened the journal long before
  add_hooks(subscription.hooks);
  record_versions();
  watch_signals();
  thread_state<CallingThread>();
  subscription.obstacle = subscribe(subscription);
  subscription.alive = subscription.obstacle.empty();
  if (subscription.alive) {
    subscription.has_plan = hints::load_plan();
    const record::Settings& settings = recorder().settings();
    if (!start_activity(settings.detail != record::Detail::crash)) {
      recorder().report(record::EventKind::launch_time, record::Coverage::lossy);
    }
    return;
  }
  // No callback will say when CUDA is ready, or when a GPU is first used.
  subscription.waiting_for_cuda.start(std::chrono::milliseconds(10), [&subscription] {
    if (int count = 0; UVMPROF_DRIVER(cuDeviceGetCount, &count) != CUDA_SUCCESS) return;
    start_once(subscription);
    record_processors();
  });
  std::atexit([] { guarded([] { process_state<Subscription>().waiting_for_cuda.stop(); }); });
}

}  // namespace

bool is_still_subscribed() {
  Subscription& subscription = process_state<Subscription>();
  if (!subscription.alive) return false;
  uint32_t enabled = 0;
  cuptiGetCallbackState(&enabled, subscription.handle, CUPTI_CB_DOMAIN_DRIVER_API,
                        CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
  if (enabled == 0) lose_subscription(subscription, "another tool took CUPTI over while the program ran");
  return enabled != 0;
}

}  // namespace uvmprof::cupti

// The driver calls this while CUDA initialises, because CUDA_INJECTION64_PATH names this library.
extern "C" int InitializeInjection() {
  using namespace uvmprof::cupti;
  struct Once {
    std::once_flag flag;
  };
  if (start_recorder()) {
    guarded([] { std::call_once(process_state<Once>().flag, start_collector); });
  } else {
    hints::follow_plan_unrecorded();
  }
  return 1;
}

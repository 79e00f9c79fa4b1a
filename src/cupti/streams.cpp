// Streams, and the calls that wait for them.
#include "cupti/streams.hpp"

#include <map>

#include "cupti/call_stacks.hpp"
#include "cupti/recorder.hpp"

namespace uvmprof::cupti {
namespace {

using record::StreamKind;

std::atomic<uint32_t> handle_epoch = 0;

struct ThreadStreams {
  uint32_t epoch = 0;
  std::map<std::pair<uint32_t, CUstream>, uint32_t> ids;  // by context and handle
};

struct RecordedEvent {
  int64_t time_ns;
  uint32_t context;
  uint32_t stream;
};

struct Events {
  std::mutex mutex;
  std::unordered_map<CUevent, RecordedEvent> recorded;
};

void record_synchronize(const Call& call, const RecordedEvent& covered) {
  const record::StackId stack = call.stack != record::StackId{} ? call.stack : current_stack();
  recorder().add(record::Synchronize{.time_ns = record::now_ns(),
                                     .call_ns = call.entry_ns,
                                     .covers_ns = covered.time_ns,
                                     .context = covered.context,
                                     .stream = covered.stream,
                                     .thread = thread_id(),
                                     .stack = stack});
}

struct Timed {
  static void entry(Call& call) { call.entry_ns = record::now_ns(); }
};

// Before a wait the GPU is still busy, so reading the stack then delays nothing. A query may be one of
// millions.
void before_blocking(Call& call) {
  call.stack = current_stack();
  Timed::entry(call);
}

template <typename Parameters>
struct CreateStream {
  static void success(Call& call) {
    const auto& parameters = call.parameters<Parameters>();
    unsigned flags = 0;
    if constexpr (requires { parameters.Flags; }) {
      flags = parameters.Flags;
    } else {
      flags = parameters.flags;
    }
    recorder().add(record::Stream{
        .context = call.data->contextUid,
        .id = stream_id(call, *parameters.phStream),
        .stack = current_stack(),
        .kind = (flags & CU_STREAM_NON_BLOCKING) != 0 ? StreamKind::non_blocking : StreamKind::blocking});
  }
};

template <typename Parameters>
struct QueryStream : Timed {
  static void success(Call& call) {
    record_wait(call, stream_id(call, call.parameters<Parameters>().hStream));
  }
};

template <typename Parameters>
struct WaitForStream : QueryStream<Parameters> {
  static void entry(Call& call) { before_blocking(call); }
};

void wait_for_context(Call& call, CUcontext context) {
  uint32_t id = call.data->contextUid;
  if (context != nullptr && cuptiGetContextId(context, &id) != CUPTI_SUCCESS) return;
  record_synchronize(call, {call.entry_ns, id, record::kAllStreams});
}

template <typename Parameters>
struct WaitForNamedContext {
  static void entry(Call& call) { before_blocking(call); }
  static void success(Call& call) { wait_for_context(call, call.parameters<Parameters>().ctx); }
};

template <typename Parameters>
struct RecordEvent : Timed {
  static void success(Call& call) {
    const auto& parameters = call.parameters<Parameters>();
    const RecordedEvent event{call.entry_ns, call.data->contextUid, stream_id(call, parameters.hStream)};
    Events& events = process_state<Events>();
    const std::lock_guard lock(events.mutex);
    events.recorded[parameters.hEvent] = event;
  }
};

// Taking the entry out keeps a loop of successful queries from writing a record each.
std::optional<RecordedEvent> take_event(CUevent event) {
  Events& events = process_state<Events>();
  const std::lock_guard lock(events.mutex);
  const auto node = events.recorded.extract(event);
  return node ? std::optional(node.mapped()) : std::nullopt;
}

template <typename Parameters>
struct QueryEvent : Timed {
  static void success(Call& call) {
    const std::optional<RecordedEvent> event = take_event(call.parameters<Parameters>().hEvent);
    // An event recorded again while this call waited says nothing about the newer work.
    if (event && event->time_ns < call.entry_ns) record_synchronize(call, *event);
  }
};

template <typename Parameters>
struct WaitForEvent : QueryEvent<Parameters> {
  static void entry(Call& call) { before_blocking(call); }
};

template <typename Parameters>
struct DestroyEvent {
  static void entry(Call& call) { take_event(call.parameters<Parameters>().hEvent); }
};

}  // namespace

uint32_t stream_id(const Call& call, CUstream stream) {
  if (stream == nullptr) stream = call.per_thread_stream ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  ThreadStreams& streams = thread_state<ThreadStreams>();
  if (const uint32_t epoch = handle_epoch.load(std::memory_order_relaxed); streams.epoch != epoch)
    streams = {epoch};
  const std::pair key(call.data->contextUid, stream);
  if (const auto known = streams.ids.find(key); known != streams.ids.end()) return known->second;

  const bool per_thread = stream == CU_STREAM_PER_THREAD;
  const bool is_default = per_thread || stream == CU_STREAM_LEGACY;
  uint32_t id = 0;
  if (call.data->context == nullptr || cuptiGetStreamIdEx(call.data->context, is_default ? nullptr : stream,
                                                          per_thread ? 1 : 0, &id) != CUPTI_SUCCESS) {
    return 0;
  }
  if (is_default) {
    recorder().add(
        record::Stream{.context = key.first,
                       .id = id,
                       .kind = per_thread ? StreamKind::per_thread_default : StreamKind::legacy_default});
  }
  return streams.ids[key] = id;
}

void forget_stream_handles() { ++handle_epoch; }

void record_wait(const Call& call, uint32_t stream) {
  record_synchronize(call, {call.entry_ns, call.data->contextUid, stream});
}

void add_stream_hooks(Hooks& hooks) {
  UVMPROF_HOOK(hooks, cuStreamCreate, CreateStream);
  UVMPROF_HOOK(hooks, cuStreamCreateWithPriority, CreateStream);
  UVMPROF_HOOK_BOTH(hooks, cuStreamSynchronize, ptsz, WaitForStream);
  UVMPROF_HOOK_BOTH(hooks, cuStreamQuery, ptsz, QueryStream);
  UVMPROF_HOOK_BOTH(hooks, cuEventRecord, ptsz, RecordEvent);
  UVMPROF_HOOK_BOTH(hooks, cuEventRecordWithFlags, ptsz, RecordEvent);
  UVMPROF_HOOK(hooks, cuEventSynchronize, WaitForEvent);
  UVMPROF_HOOK(hooks, cuEventQuery, QueryEvent);
  UVMPROF_HOOK(hooks, cuEventDestroy_v2, DestroyEvent);
  hooks.add(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, "cuCtxSynchronize", before_blocking,
            [](Call& call) { wait_for_context(call, nullptr); });
#if CUDA_VERSION >= 13000
  UVMPROF_HOOK(hooks, cuCtxSynchronize_v2, WaitForNamedContext);
#endif
}

}  // namespace uvmprof::cupti

#include "collector/hooks/waits.hpp"

#include "collector/collector.hpp"
#include "collector/hooks/driver_calls.hpp"

namespace uvmprof::collector {
namespace {

void record_synchronize(const Call& call, const RecordedEvent& covered) {
  if (covered.stream.stream == 0) return record_possible_wait(call);
  const record::StackId stack = call.stack != record::StackId{} ? call.stack : call.thread.stacks.current();
  call.recorder.add(record::Synchronize{.time_ns = record::now_ns(),
                                        .call_ns = call.entry_ns,
                                        .covers_ns = covered.time_ns,
                                        .context = covered.stream.context,
                                        .stream = covered.stream.stream,
                                        .thread = call.thread.id,
                                        .stack = stack});
}

// All the streams of a context; the caller's if it is null.
StreamId whole_context(const Call& call, CUcontext context) {
  if (context == nullptr) return {call.api->context_id, record::kAllStreams};
  const std::optional<uint32_t> id = call.collector.call_source->context_id(context);
  return id ? StreamId{*id, record::kAllStreams} : StreamId{};
}

struct Timed {
  static void entry(Call& call) { call.entry_ns = record::now_ns(); }
};

// Before a wait the GPU is still busy, so reading the stack then delays nothing. A query, which may be one
// of millions, reads it only if it is journalled.
void before_blocking(Call& call) {
  call.stack = call.thread.stacks.current();
  Timed::entry(call);
}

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

template <typename Parameters>
struct WaitForContext {
  static void entry(Call& call) { before_blocking(call); }
  static void success(Call& call) {
    record_wait(call, whole_context(call, call.parameters<Parameters>().ctx));
  }
};

// Taking the entry out keeps a loop of successful queries from writing a record each.
std::optional<RecordedEvent> take_event(const Call& call, CUevent event) {
  Waits& waits = call.collector.waits;
  const std::lock_guard lock(waits.mutex);
  const auto node = waits.events.extract(event);
  return node ? std::optional(node.mapped()) : std::nullopt;
}

template <typename Parameters>
struct ForgetEvent {
  static void entry(Call& call) { take_event(call, call.parameters<Parameters>().hEvent); }
};

template <typename Parameters>
struct RecordEvent : Timed {
  static void success(Call& call) {
    const auto& parameters = call.parameters<Parameters>();
    // A captured one stands for work that has not been launched yet.
    if (call.captured) return ForgetEvent<Parameters>::entry(call);
    RecordedEvent event{call.entry_ns};
    if constexpr (requires { parameters.hCtx; }) {
      event.stream = whole_context(call, parameters.hCtx);
    } else {
      event.stream = stream_id(call, parameters.hStream);
    }
    Waits& waits = call.collector.waits;
    const std::lock_guard lock(waits.mutex);
    waits.events[parameters.hEvent] = event;
  }
};

template <typename Parameters>
struct QueryEvent : Timed {
  static void success(Call& call) {
    const std::optional<RecordedEvent> event = take_event(call, call.parameters<Parameters>().hEvent);
    // If the event was recorded again during this call, it is not known which of the two was waited for.
    event && event->time_ns < call.entry_ns ? record_synchronize(call, *event) : record_possible_wait(call);
  }
};

template <typename Parameters>
struct WaitForEvent : QueryEvent<Parameters> {
  static void entry(Call& call) { before_blocking(call); }
};

// On entry, since the host function or semaphore may fire before the call returns.
template <typename Parameters>
struct SignalHost {
  static void entry(Call& call) { record_possible_wait(call); }
};

}  // namespace

void record_wait(const Call& call, StreamId stream) { record_synchronize(call, {call.entry_ns, stream}); }

void record_possible_wait(const Call& call) {
  if (call.collector.waits.launched_since_possible_wait.exchange(false))
    call.recorder.add(record::PossibleWait{record::now_ns()});
}

void record_unknown_call(const Call& call) {
  const std::string_view name = call.api->function == nullptr ? "a call with no name" : call.api->function;
  // Every release adds calls that only answer a question.
  if (name.find("Get") != name.npos && name.find("Mapped") == name.npos) return;
  if (call.thread.unknown_calls.insert(call.api->id).second)
    call.recorder.add(record::UnknownCall{.time_ns = record::now_ns(), .name = call.recorder.text(name)});
  record_possible_wait(call);
}

void add_wait_hooks(HookTable& hooks) {
  UVMPROF_HOOK_BOTH(hooks, cuStreamSynchronize, ptsz, WaitForStream);
  UVMPROF_HOOK_BOTH(hooks, cuStreamQuery, ptsz, QueryStream);
  hooks.add(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, before_blocking,
            [](Call& call) { record_wait(call, whole_context(call, nullptr)); });
  hooks.add_newer<newer::CtxSynchronize, WaitForContext>();

  UVMPROF_HOOK_BOTH(hooks, cuEventRecord, ptsz, RecordEvent);
  UVMPROF_HOOK_BOTH(hooks, cuEventRecordWithFlags, ptsz, RecordEvent);
  hooks.add_newer<newer::CtxRecordEvent, RecordEvent>();
  UVMPROF_HOOK(hooks, cuGreenCtxRecordEvent, ForgetEvent);
  UVMPROF_HOOK(hooks, cuEventSynchronize, WaitForEvent);
  UVMPROF_HOOK(hooks, cuEventQuery, QueryEvent);
  UVMPROF_HOOK(hooks, cuEventDestroy_v2, ForgetEvent);

  UVMPROF_HOOK_BOTH(hooks, cuLaunchHostFunc, ptsz, SignalHost);
  UVMPROF_HOOK_BOTH(hooks, cuStreamAddCallback, ptsz, SignalHost);
  UVMPROF_HOOK_BOTH(hooks, cuSignalExternalSemaphoresAsync, ptsz, SignalHost);
  hooks.add_newer<newer::LaunchHostFunc, SignalHost>();
}

}  // namespace uvmprof::collector

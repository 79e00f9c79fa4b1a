#include "collector/hooks/streams.hpp"

#include "collector/collector.hpp"
#include "collector/hooks/driver_calls.hpp"

namespace uvmprof::collector {
namespace {

using record::StreamKind;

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
    const StreamId created = stream_id(call, *parameters.phStream);
    call.recorder.add(record::Stream{
        .context = created.context,
        .id = created.stream,
        .stack = call.thread.stacks.current(),
        .kind = (flags & CU_STREAM_NON_BLOCKING) != 0 ? StreamKind::non_blocking : StreamKind::blocking});
  }
};

}  // namespace

void StreamOwners::add(CUstream stream, CUcontext context) {
  if (stream == nullptr) return;
  const std::lock_guard lock(mutex_);
  contexts_[stream] = context;
}

void StreamOwners::forget(CUstream stream) {
  const std::lock_guard lock(mutex_);
  contexts_.erase(stream);
  ++epoch_;
}

void StreamOwners::forget_context(CUcontext context) {
  const std::lock_guard lock(mutex_);
  std::erase_if(contexts_, [&](const auto& owner) { return owner.second == context; });
  ++epoch_;
}

CUcontext StreamOwners::context_of(CUstream stream, CUcontext callers) {
  const std::lock_guard lock(mutex_);
  const auto owner = contexts_.find(stream);
  return owner != contexts_.end() ? owner->second : callers;
}

StreamId stream_id(const Call& call, CUstream stream) {
  stream = explicit_stream(call, stream);
  StreamIdCache& cache = call.thread.stream_ids;
  if (const uint32_t epoch = call.collector.streams.epoch(); cache.epoch != epoch) cache = {epoch};
  const std::pair key(call.api->context_id, stream);
  if (const auto known = cache.ids.find(key); known != cache.ids.end()) return known->second;

  CallSource& source = *call.collector.call_source;
  CUcontext context = call.collector.streams.context_of(stream, call.api->context);
  const bool is_callers = context == call.api->context;
  const StreamId unknown{is_callers ? call.api->context_id : 0, 0};
  if (context == nullptr) return unknown;
  const std::optional<uint32_t> context_id = is_callers ? call.api->context_id : source.context_id(context);
  const std::optional<uint32_t> number = context_id ? source.stream_id(context, stream) : std::nullopt;
  if (!number) return unknown;

  // No call creates a default stream.
  if (const bool per_thread = stream == CU_STREAM_PER_THREAD; per_thread || stream == CU_STREAM_LEGACY) {
    call.recorder.add(
        record::Stream{.context = *context_id,
                       .id = *number,
                       .kind = per_thread ? StreamKind::per_thread_default : StreamKind::legacy_default});
  }
  return cache.ids[key] = {*context_id, *number};
}

void add_stream_hooks(HookTable& hooks) {
  UVMPROF_HOOK(hooks, cuStreamCreate, CreateStream);
  UVMPROF_HOOK(hooks, cuStreamCreateWithPriority, CreateStream);
  hooks.add_newer<newer::GreenCtxStreamCreate, CreateStream>();
}

}  // namespace uvmprof::collector

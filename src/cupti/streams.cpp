#include "cupti/streams.hpp"

#include <map>

#include "cupti/call_stacks.hpp"
#include "cupti/recorder.hpp"

namespace uvmprof::cupti {
namespace {

using record::StreamKind;

std::atomic<uint32_t> handle_epoch = 0;

struct Owners {
  std::mutex mutex;
  std::unordered_map<CUstream, CUcontext> contexts;
};

struct ThreadStreams {
  uint32_t epoch = 0;
  std::map<std::pair<uint32_t, CUstream>, StreamId> ids;  // by the caller's context and the handle
};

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
    recorder().add(record::Stream{
        .context = created.context,
        .id = created.stream,
        .stack = current_stack(),
        .kind = (flags & CU_STREAM_NON_BLOCKING) != 0 ? StreamKind::non_blocking : StreamKind::blocking});
  }
};

}  // namespace

CUcontext context_of(const Call& call, CUstream stream) {
  Owners& owners = process_state<Owners>();
  const std::lock_guard lock(owners.mutex);
  const auto owner = owners.contexts.find(stream);
  return owner != owners.contexts.end() ? owner->second : call.data->context;
}

StreamId stream_id(const Call& call, CUstream stream) {
  if (stream == nullptr) stream = call.per_thread_stream ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  ThreadStreams& streams = thread_state<ThreadStreams>();
  if (const uint32_t epoch = handle_epoch.load(std::memory_order_relaxed); streams.epoch != epoch)
    streams = {epoch};
  const std::pair key(call.data->contextUid, stream);
  if (const auto known = streams.ids.find(key); known != streams.ids.end()) return known->second;

  const bool per_thread = stream == CU_STREAM_PER_THREAD;
  const bool is_default = per_thread || stream == CU_STREAM_LEGACY;
  CUcontext context = context_of(call, stream);
  StreamId id{call.data->contextUid, 0};
  if (context == nullptr ||
      (context != call.data->context && cuptiGetContextId(context, &id.context) != CUPTI_SUCCESS) ||
      cuptiGetStreamIdEx(context, is_default ? nullptr : stream, per_thread ? 1 : 0, &id.stream) !=
          CUPTI_SUCCESS) {
    return {context == call.data->context ? id.context : 0, 0};
  }
  if (is_default) {
    recorder().add(
        record::Stream{.context = id.context,
                       .id = id.stream,
                       .kind = per_thread ? StreamKind::per_thread_default : StreamKind::legacy_default});
  }
  return streams.ids[key] = id;
}

void on_stream_created(CUstream stream, CUcontext context) {
  if (stream == nullptr) return;
  Owners& owners = process_state<Owners>();
  const std::lock_guard lock(owners.mutex);
  owners.contexts[stream] = context;
}

void on_stream_destroyed(CUstream stream, CUcontext context) {
  Owners& owners = process_state<Owners>();
  const std::lock_guard lock(owners.mutex);
  if (stream != nullptr) {
    owners.contexts.erase(stream);
  } else {
    std::erase_if(owners.contexts, [&](const auto& owner) { return owner.second == context; });
  }
  ++handle_epoch;
}

void add_stream_hooks(Hooks& hooks) {
  UVMPROF_HOOK(hooks, cuStreamCreate, CreateStream);
  UVMPROF_HOOK(hooks, cuStreamCreateWithPriority, CreateStream);
  hooks.add_newer<newer::GreenCtxStreamCreate, CreateStream>();
}

}  // namespace uvmprof::cupti

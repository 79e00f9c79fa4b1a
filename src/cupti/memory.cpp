// Allocations, frees and advice.

#include "cupti/call_stacks.hpp"
#include "cupti/failures.hpp"
#include "cupti/host_copies.hpp"
#include "cupti/locations.hpp"
#include "cupti/recorder.hpp"
#include "cupti/streams.hpp"

namespace uvmprof::cupti {
namespace {

using record::MemoryKind;

struct Pools {
  std::mutex mutex;
  std::unordered_map<CUmemoryPool, MemoryKind> kinds;
};

struct Made {
  uint64_t address;
  uint64_t bytes;
  MemoryKind kind;
  bool outlives_context = false;
  bool attached_to_host = false;
};

void record_allocation(const Call& call, const Made& made) {
  if (made.address == 0) return;
  uint32_t device = 0;
  const bool has_device =
      call.data->context != nullptr && cuptiGetDeviceId(call.data->context, &device) == CUPTI_SUCCESS;
  const record::StackId stack = current_stack();
  recorder().add(record::Allocate{.time_ns = record::now_ns(),
                                  .address = made.address,
                                  .bytes = made.bytes,
                                  .stack = stack,
                                  .api = api_name(call),
                                  .thread = thread_id(),
                                  .context = made.outlives_context ? 0 : call.data->contextUid,
                                  .device = has_device ? static_cast<int32_t>(device) : record::kNoDevice,
                                  .kind = made.kind,
                                  .attached_to_host = made.attached_to_host});
  if (made.kind == MemoryKind::managed) watch_host_copies(made.address, made.bytes);
}

template <typename Parameters>
MemoryKind pool_kind(const Parameters& parameters) {
  if constexpr (requires { parameters.pool; }) {
    Pools& pools = process_state<Pools>();
    const std::lock_guard lock(pools.mutex);
    if (const auto known = pools.kinds.find(parameters.pool); known != pools.kinds.end())
      return known->second;
  }
  return MemoryKind::device;
}

template <typename Parameters>
struct Allocate {
  static constexpr bool kManaged = std::is_same_v<Parameters, cuMemAllocManaged_params>;

  static void entry(Call& call) {
    call.arguments = {{"bytes", call.parameters<Parameters>().bytesize}, {"managed", kManaged}};
  }

  static void success(Call& call) {
    const auto& request = call.parameters<Parameters>();
    Made made{.bytes = request.bytesize, .kind = MemoryKind::device};
    if constexpr (requires { request.pp; }) {
      made = {address_of(*request.pp), made.bytes, MemoryKind::pinned};
    } else if constexpr (requires { request.p; }) {
      made = {address_of(request.p), made.bytes, MemoryKind::registered};
    } else if constexpr (kManaged) {
      made = {*request.dptr, made.bytes, MemoryKind::managed, false, request.flags == CU_MEM_ATTACH_HOST};
    } else if constexpr (requires { request.hStream; }) {
      made = {*request.dptr, made.bytes, pool_kind(request), true};
    } else {
      made.address = *request.dptr;
    }
    record_allocation(call, made);
  }
};

template <typename Parameters>
struct AllocatePitched {
  static void entry(Call& call) {
    const auto& request = call.parameters<Parameters>();
    call.arguments = {{"bytes", request.WidthInBytes * request.Height}, {"managed", 0}};
  }

  static void success(Call& call) {
    const auto& request = call.parameters<Parameters>();
    record_allocation(call, {*request.dptr, *request.pPitch * request.Height, MemoryKind::device});
  }
};

template <typename Parameters>
struct Map {
  static void success(Call& call) {
    const auto& request = call.parameters<Parameters>();
    record_allocation(call, {request.ptr, request.size, MemoryKind::device, true});
  }
};

template <typename Parameters>
struct Release {
  static uint64_t address(const Parameters& request) {
    if constexpr (requires { request.dptr; }) return request.dptr;
    if constexpr (requires { request.ptr; }) return request.ptr;
    if constexpr (requires { request.p; }) return address_of(request.p);
  }

  static void entry(Call& call) {
    call.entry_ns = record::now_ns();
    call.arguments = {{"address", address(call.parameters<Parameters>())}};
  }

  static void success(Call& call) {
    const auto& request = call.parameters<Parameters>();
    // Memory that a graph frees comes back at each of its launches.
    if (address(request) == 0 || call.captured) return;
    record::Free free{.call_ns = call.entry_ns,
                      .address = address(request),
                      .stack = current_stack(),
                      .context = call.data->contextUid,
                      .reason = record::EndReason::freed};
    if constexpr (requires { request.hStream; }) {
      free.stream = stream_id(call, request.hStream);
      free.reason = record::EndReason::freed_on_stream;
    }
    free.time_ns = record::now_ns();
    recorder().add(free);
    unwatch_host_copies(free.address);
  }
};

template <typename Parameters>
struct ObtainPool {
  static void note(CUmemoryPool pool, CUmemAllocationType type, CUmemLocationType location) {
    constexpr int kManagedType = 2;  // CU_MEM_ALLOCATION_TYPE_MANAGED, which CUDA 12's header lacks
    const MemoryKind unmanaged =
        location == CU_MEM_LOCATION_TYPE_DEVICE ? MemoryKind::device : MemoryKind::pinned;
    Pools& pools = process_state<Pools>();
    const std::lock_guard lock(pools.mutex);
    pools.kinds[pool] = static_cast<int>(type) == kManagedType ? MemoryKind::managed : unmanaged;
  }

  static void success(Call& call) {
    const auto& request = call.parameters<Parameters>();
    if constexpr (requires { request.poolProps; }) {
      note(*request.pool, request.poolProps->allocType, request.poolProps->location.type);
    } else if constexpr (requires { request.pool_out; }) {
      note(*request.pool_out, request.type, request.location->type);
    } else {
      note(*request.pool, request.type, request.location->type);
    }
  }
};

void record_advice(const Call& call, record::Advise advice) {
  advice.stack = current_stack();
  advice.context = call.data->contextUid;
  advice.time_ns = record::now_ns();
  recorder().add(advice);
}

template <typename Parameters>
struct Advise {
  static void entry(Call& call) {
    const auto& request = call.parameters<Parameters>();
    call.arguments = {{"address", request.devPtr},
                      {"bytes", request.count},
                      {"device", static_cast<uint64_t>(device_named_by(request))}};
  }

  static void success(Call& call) {
    const auto& request = call.parameters<Parameters>();
    const bool names_device = request.advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION ||
                              request.advice >= CU_MEM_ADVISE_SET_ACCESSED_BY;
    record_advice(call, {.address = request.devPtr,
                         .bytes = request.count,
                         .device = names_device ? device_named_by(request) : record::kNoDevice,
                         .kind = static_cast<record::AdviceKind>(request.advice)});
  }
};

template <typename Parameters>
struct Attach {
  static void success(Call& call) {
    using enum record::AdviceKind;
    const auto& request = call.parameters<Parameters>();
    const record::AdviceKind kind = request.flags == CU_MEM_ATTACH_GLOBAL ? attach_global
                                    : request.flags == CU_MEM_ATTACH_HOST ? attach_host
                                                                          : attach_single;
    record_advice(call, {.address = request.dptr,
                         .bytes = request.length,
                         .stream = stream_id(call, request.hStream),
                         .kind = kind});
  }
};

}  // namespace

void add_memory_hooks(Hooks& hooks) {
  UVMPROF_HOOK(hooks, cuMemAllocManaged, Allocate);
  UVMPROF_HOOK(hooks, cuMemAlloc_v2, Allocate);
  UVMPROF_HOOK(hooks, cuMemAllocHost_v2, Allocate);
  UVMPROF_HOOK(hooks, cuMemHostAlloc, Allocate);
  UVMPROF_HOOK(hooks, cuMemHostRegister_v2, Allocate);
  UVMPROF_HOOK_BOTH(hooks, cuMemAllocAsync, ptsz, Allocate);
  UVMPROF_HOOK_BOTH(hooks, cuMemAllocFromPoolAsync, ptsz, Allocate);
  UVMPROF_HOOK(hooks, cuMemAllocPitch_v2, AllocatePitched);
  UVMPROF_HOOK(hooks, cuMemMap, Map);

  UVMPROF_HOOK(hooks, cuMemFree_v2, Release);
  UVMPROF_HOOK(hooks, cuMemFreeHost, Release);
  UVMPROF_HOOK(hooks, cuMemHostUnregister, Release);
  UVMPROF_HOOK(hooks, cuMemUnmap, Release);
  UVMPROF_HOOK_BOTH(hooks, cuMemFreeAsync, ptsz, Release);

  UVMPROF_HOOK(hooks, cuMemPoolCreate, ObtainPool);
#if CUDA_VERSION >= 13000
  UVMPROF_HOOK(hooks, cuMemGetDefaultMemPool, ObtainPool);
  UVMPROF_HOOK(hooks, cuMemGetMemPool, ObtainPool);
#endif

  UVMPROF_HOOK(hooks, cuMemAdvise, Advise);
  UVMPROF_HOOK(hooks, cuMemAdvise_v2, Advise);
  UVMPROF_HOOK_BOTH(hooks, cuStreamAttachMemAsync, ptsz, Attach);
}

}  // namespace uvmprof::cupti

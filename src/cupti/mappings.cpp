// Memory that is mapped rather than allocated: by the virtual-memory calls, or from another process or API.
#include <map>

#include "cupti/driver_api.hpp"
#include "cupti/memory.hpp"
#include "cupti/recorder.hpp"

namespace uvmprof::cupti {
namespace {

// Whoever made it chose its GPU.
constexpr MemoryPlace kForeign{record::MemoryKind::device, record::kNoDevice};

struct Mappings {
  std::mutex mutex;
  std::unordered_map<CUmemGenericAllocationHandle, MemoryPlace> places;
  std::map<uint64_t, int> holds;  // by address; opening an IPC handle again gives the same mapping
};

// True for the first hold.
bool hold(uint64_t address) {
  Mappings& mappings = process_state<Mappings>();
  const std::lock_guard lock(mappings.mutex);
  return mappings.holds[address]++ == 0;
}

// Drops one hold on each mapping that starts in the range, and ends those that have no other.
void let_go(const Call& call, uint64_t start, uint64_t bytes) {
  std::vector<uint64_t> ended;
  Mappings& mappings = process_state<Mappings>();
  {
    const std::lock_guard lock(mappings.mutex);
    for (auto held = mappings.holds.lower_bound(start);
         held != mappings.holds.end() && held->first - start < bytes;) {
      if (--held->second == 0) ended.push_back(held->first);
      held = held->second == 0 ? mappings.holds.erase(held) : std::next(held);
    }
  }
  for (const uint64_t address : ended) record_free(call, address);
}

// These calls do not give the size, so the driver is asked, as it is for a kernel's parameters.
void record_import(const Call& call, CUdeviceptr address) {
  CUdeviceptr start = 0;
  size_t bytes = 0;
  const bool is_known = UVMPROF_DRIVER(cuMemGetAddressRange, &start, &bytes, address) == CUDA_SUCCESS;
  record_allocation(call, {address, is_known ? start + bytes - address : 1, kForeign, true});
}

template <typename Parameters>
struct Create {
  static void entry(Call& call) { call.arguments = {{"bytes", call.parameters<Parameters>().size}}; }

  static void success(Call& call) {
    const auto& request = call.parameters<Parameters>();
    Mappings& mappings = process_state<Mappings>();
    const std::lock_guard lock(mappings.mutex);
    mappings.places[*request.handle] = place_at(request.prop->location);
  }
};

template <typename Parameters>
struct ReleaseHandle {
  static void entry(Call& call) {
    Mappings& mappings = process_state<Mappings>();
    const std::lock_guard lock(mappings.mutex);
    mappings.places.erase(call.parameters<Parameters>().handle);
  }
};

template <typename Parameters>
struct Map {
  static MemoryPlace place_of(CUmemGenericAllocationHandle handle) {
    Mappings& mappings = process_state<Mappings>();
    const std::lock_guard lock(mappings.mutex);
    const auto created = mappings.places.find(handle);
    return created != mappings.places.end() ? created->second : kForeign;
  }

  static void success(Call& call) {
    const auto& request = call.parameters<Parameters>();
    hold(request.ptr);
    record_allocation(call, {request.ptr, request.size, place_of(request.handle), true});
  }
};

// One call can cover many mappings.
template <typename Parameters>
struct Unmap {
  static std::pair<uint64_t, uint64_t> range(const Parameters& request) {
    if constexpr (requires { request.size; }) return {request.ptr, request.size};
    if constexpr (requires { request.dptr; }) return {request.dptr, 1};
  }

  static void entry(Call& call) {
    call.entry_ns = record::now_ns();
    call.arguments = {{"address", range(call.parameters<Parameters>()).first}};
  }

  static void success(Call& call) {
    const auto [start, bytes] = range(call.parameters<Parameters>());
    let_go(call, start, bytes);
  }
};

template <typename Parameters>
struct Import {
  static void success(Call& call) {
    const auto& request = call.parameters<Parameters>();
    if constexpr (requires { request.pdptr; }) {
      if (hold(*request.pdptr)) record_import(call, *request.pdptr);
    } else if constexpr (requires { request.ptr_out; }) {
      record_import(call, *request.ptr_out);
    } else if constexpr (requires { request.bufferDesc; }) {
      record_allocation(call, {*request.devPtr, request.bufferDesc->size, kForeign});
    } else if (request.pDevPtr != nullptr) {
      record_allocation(call, {*request.pDevPtr, request.pSize != nullptr ? *request.pSize : 1, kForeign});
    }
  }
};

}  // namespace

void add_mapping_hooks(Hooks& hooks) {
  UVMPROF_HOOK(hooks, cuMemCreate, Create);
  UVMPROF_HOOK(hooks, cuMemRelease, ReleaseHandle);
  UVMPROF_HOOK(hooks, cuMemMap, Map);
  UVMPROF_HOOK(hooks, cuMemUnmap, Unmap);

  UVMPROF_HOOK(hooks, cuIpcOpenMemHandle, Import);
  UVMPROF_HOOK(hooks, cuIpcOpenMemHandle_v2, Import);
  UVMPROF_HOOK(hooks, cuIpcCloseMemHandle, Unmap);
  UVMPROF_HOOK(hooks, cuMemPoolImportPointer, Import);
  UVMPROF_HOOK(hooks, cuExternalMemoryGetMappedBuffer, Import);
  UVMPROF_HOOK(hooks, cuGraphicsResourceGetMappedPointer_v2, Import);
}

}  // namespace uvmprof::cupti

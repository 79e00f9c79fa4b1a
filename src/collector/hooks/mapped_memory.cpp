// The calls that make and end MappedMemory.
#include "collector/collector.hpp"
#include "collector/driver_api.hpp"
#include "collector/hooks/driver_calls.hpp"
#include "collector/hooks/memory.hpp"

namespace uvmprof::collector {
namespace {

// Memory from another process or API, whose GPU is not known.
constexpr MemoryPlace kForeign{record::MemoryKind::device, record::kNoDevice};

// True for the first reference.
bool add_reference(const Call& call, uint64_t address) {
  MappedMemory& mapped = call.collector.mapped_memory;
  const std::lock_guard lock(mapped.mutex);
  return mapped.references[address]++ == 0;
}

// Drops one reference to each mapping that starts in the range, and ends those that have no other.
void drop_references(const Call& call, uint64_t start, uint64_t bytes) {
  std::vector<uint64_t> ended;
  MappedMemory& mapped = call.collector.mapped_memory;
  {
    const std::lock_guard lock(mapped.mutex);
    for (auto entry = mapped.references.lower_bound(start);
         entry != mapped.references.end() && entry->first - start < bytes;) {
      if (--entry->second == 0) ended.push_back(entry->first);
      entry = entry->second == 0 ? mapped.references.erase(entry) : std::next(entry);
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
    MappedMemory& mapped = call.collector.mapped_memory;
    const std::lock_guard lock(mapped.mutex);
    mapped.places[*request.handle] = place_at(request.prop->location);
  }
};

template <typename Parameters>
struct ReleaseHandle {
  static void entry(Call& call) {
    MappedMemory& mapped = call.collector.mapped_memory;
    const std::lock_guard lock(mapped.mutex);
    mapped.places.erase(call.parameters<Parameters>().handle);
  }
};

template <typename Parameters>
struct Map {
  static MemoryPlace place_of(const Call& call, CUmemGenericAllocationHandle handle) {
    MappedMemory& mapped = call.collector.mapped_memory;
    const std::lock_guard lock(mapped.mutex);
    const auto created = mapped.places.find(handle);
    return created != mapped.places.end() ? created->second : kForeign;
  }

  static void success(Call& call) {
    const auto& request = call.parameters<Parameters>();
    add_reference(call, request.ptr);
    record_allocation(call, {request.ptr, request.size, place_of(call, request.handle), true});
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
    drop_references(call, start, bytes);
  }
};

template <typename Parameters>
struct Import {
  static void success(Call& call) {
    const auto& request = call.parameters<Parameters>();
    if constexpr (requires { request.pdptr; }) {
      if (add_reference(call, *request.pdptr)) record_import(call, *request.pdptr);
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

void add_mapping_hooks(HookTable& hooks) {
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

}  // namespace uvmprof::collector

#include "cupti/failures.hpp"

#include <sys/uio.h>

#include <cinttypes>

#include "base/files.hpp"
#include "cupti/activity.hpp"
#include "cupti/call_stacks.hpp"
#include "cupti/driver_api.hpp"
#include "cupti/locations.hpp"
#include "cupti/recorder.hpp"

namespace uvmprof::cupti {
namespace {

constexpr int kMostMappingSnapshots = 4;

struct Failure {
  uint32_t correlation = 0;
  std::vector<NamedValue> arguments;
};

struct ThreadCalls {
  const char* runtime_function = nullptr;
  int depth = 0;
  Failure driver_failure;  // inside that function
  std::unordered_map<const char*, record::TextId> names;
};

record::TextId function_name(const char* name) {
  const auto [entry, is_new] = thread_state<ThreadCalls>().names.try_emplace(name);
  // Drops "_v2" and "_ptsz".
  if (is_new) entry->second = recorder().text(std::string_view(name, std::strcspn(name + 2, "_") + 2));
  return entry->second;
}

std::string error_name(int code) {
  // The runtime numbers its errors as the driver does, and adds some of its own.
  constexpr std::pair<int, const char*> kRuntimeOnly[] = {
      {9, "cudaErrorInvalidConfiguration"},    {12, "cudaErrorInvalidPitchValue"},
      {13, "cudaErrorInvalidSymbol"},          {17, "cudaErrorInvalidDevicePointer"},
      {21, "cudaErrorInvalidMemcpyDirection"}, {35, "cudaErrorInsufficientDriver"},
      {98, "cudaErrorInvalidDeviceFunction"}};
  for (const auto& [number, name] : kRuntimeOnly) {
    if (number == code) return name;
  }
  const char* name = nullptr;
  UVMPROF_DRIVER(cuGetErrorName, static_cast<CUresult>(code), &name);
  return name == nullptr ? "error " + std::to_string(code) : name;
}

// The word at a stack address: a pointer's address passed in place of the pointer is a common slip.
// Other memory is left alone, since reading a managed page would move it.
uint64_t stack_word(uint64_t address) {
  constexpr uint64_t kStackBytes = 8 << 20;
  if (address - address_of(__builtin_frame_address(0)) > kStackBytes) return 0;
  uint64_t word = 0;
  const iovec into{&word, sizeof word};
  const iovec from{reinterpret_cast<void*>(address), sizeof word};
  return process_vm_readv(getpid(), &into, 1, &from, 1, 0) == sizeof word ? word : 0;
}

void record_failure(const char* function, int code, const Failure& failure) {
  if (code == CUDA_ERROR_NOT_READY || code == CUDA_ERROR_DEINITIALIZED) return;  // answers, not errors
  std::vector<record::CallArgument> arguments;
  bool has_pointer = false;
  for (const auto& [name, value] : failure.arguments) {
    const std::string_view role = name;
    const bool is_pointer = role == "address" || role == "source" || role == "destination";
    arguments.push_back({value, is_pointer ? stack_word(value) : 0, recorder().text(role), is_pointer});
    has_pointer |= is_pointer;
  }
  const record::StackId stack = current_stack();
  recorder().add(record::CallFailed{.time_ns = record::now_ns(),
                                    .api = function_name(function),
                                    .error = recorder().text(error_name(code)),
                                    .code = code,
                                    .stack = stack,
                                    .thread = thread_id(),
                                    .correlation = failure.correlation},
                 arguments);
  // CUPTI will never finish the records that it holds of a dead context.
  static std::atomic_flag poisoned;
  const bool first_fatal = record::is_sticky_error(code) && !poisoned.test_and_set();
  if (first_fatal || (has_pointer && !record::is_sticky_error(code))) record_host_mappings();
  if (first_fatal) flush_all_activity();
}

// For the calls that the runtime can reject without asking the driver.
std::vector<NamedValue> runtime_arguments(CUpti_CallbackId id, const void* parameters) {
  const auto copy = [](const auto& call) -> std::vector<NamedValue> {
    return {{"destination", address_of(call.dst)}, {"source", address_of(call.src)}, {"bytes", call.count}};
  };
  const auto prefetch = [](const auto& call) -> std::vector<NamedValue> {
    return {{"address", address_of(call.devPtr)},
            {"bytes", call.count},
            {"device", static_cast<uint64_t>(device_named_by(call))}};
  };
  switch (id) {
    case CUPTI_RUNTIME_TRACE_CBID_cudaMemcpy_v3020:
      return copy(*static_cast<const cudaMemcpy_v3020_params*>(parameters));
    case CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyAsync_v3020:
      return copy(*static_cast<const cudaMemcpyAsync_v3020_params*>(parameters));
#if CUDA_VERSION >= 13000
    case CUPTI_RUNTIME_TRACE_CBID_cudaMemPrefetchAsync_v12020:
      return prefetch(*static_cast<const cudaMemPrefetchAsync_v12020_params*>(parameters));
#else
    case CUPTI_RUNTIME_TRACE_CBID_cudaMemPrefetchAsync_v8000:
      return prefetch(*static_cast<const cudaMemPrefetchAsync_v8000_params*>(parameters));
#endif
    default: return {};
  }
}

record::MappingKind mapping_kind(std::string_view permissions, std::string_view path) {
  using enum record::MappingKind;
  if (path.starts_with("/dev/nvidia")) return cuda;
  if (permissions.starts_with("---")) return inaccessible;
  if (path == "[heap]") return heap;
  if (path == "[stack]") return stack;
  return path.starts_with('/') ? file : anonymous;
}

}  // namespace

void on_runtime_call(CUpti_CallbackId id, const CUpti_CallbackData& data) {
  ThreadCalls& calls = thread_state<ThreadCalls>();
  if (data.callbackSite == CUPTI_API_ENTER) {
    if (calls.depth++ == 0) calls.runtime_function = data.functionName;
    return;
  }
  // The call that loaded the collector has an exit and no entry.
  if (calls.depth > 0 && --calls.depth > 0) return;
  calls.runtime_function = nullptr;
  Failure failure = std::exchange(calls.driver_failure, {});
  const int code =
      data.functionReturnValue == nullptr ? 0 : *static_cast<const int*>(data.functionReturnValue);
  if (code == 0) return;
  if (failure.arguments.empty()) failure.arguments = runtime_arguments(id, data.functionParams);
  record_failure(data.functionName, code, failure);
}

void on_driver_failure(const Call& call, CUresult result) {
  Failure failure{call.launched ? call.data->correlationId : 0, call.arguments};
  ThreadCalls& calls = thread_state<ThreadCalls>();
  if (calls.runtime_function != nullptr) {
    calls.driver_failure = std::move(failure);
  } else if (call.launched || !call.arguments.empty() || record::is_sticky_error(result) ||
             call.data->context != nullptr) {
    // Libraries probe for a context by making calls that fail without one.
    record_failure(call.data->functionName, result, failure);
  }
}

record::TextId api_name(const Call& call) {
  const char* runtime_function = thread_state<ThreadCalls>().runtime_function;
  return function_name(runtime_function != nullptr ? runtime_function : call.data->functionName);
}

void record_host_mappings() {
  static std::atomic<int> snapshots = 0;
  if (snapshots >= kMostMappingSnapshots || snapshots++ >= kMostMappingSnapshots) return;
  std::string maps = read_file("/proc/self/maps").value_or("");
  char* rest = nullptr;
  for (char* line = strtok_r(maps.data(), "\n", &rest); line != nullptr;
       line = strtok_r(nullptr, "\n", &rest)) {
    record::HostMapping mapping{};
    char permissions[5] = {};
    int path_start = 0;
    if (std::sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %*s %*s %*s %n", &mapping.start, &mapping.end,
                    permissions, &path_start) != 3) {
      continue;
    }
    mapping.kind = mapping_kind(permissions, line + path_start);
    if (mapping.kind == record::MappingKind::file) mapping.path = recorder().text(line + path_start);
    recorder().add(mapping);
  }
}

}  // namespace uvmprof::cupti

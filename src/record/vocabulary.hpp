// The enumerations that records use. Their numbers are part of the journal format: only append.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace uvmprof::record {

enum class Source : uint8_t { automatic, driver, cupti, imported };
enum class Detail : uint8_t { full, faults, crash };
enum class Access : uint8_t { unknown, read, write, atomic, prefetch };
enum class Client : uint8_t { unknown, kernel, copy_engine };
enum class MigrationCause : uint8_t { unknown, prefetch_call, fault, speculation, eviction, access_counters };
enum class RemoteMapCause : uint8_t { unknown, coherence, thrashing, policy, out_of_memory, eviction };
enum class FatalReason : uint8_t {
  unknown,
  invalid_address,
  permissions,
  fault_type,
  out_of_memory,
  internal,
  invalid_operation
};
enum class PagingKind : uint8_t { thrashing, throttle_start, throttle_end, remote_map };
enum class MemoryKind : uint8_t { unknown, managed, device, pinned, registered, array };
enum class EndReason : uint8_t { freed, freed_on_stream, context_destroyed, replaced, pool_released };
enum class LaunchKind : uint8_t { kernel, memcpy, memset, prefetch, graph };
enum class StreamKind : uint8_t { blocking, non_blocking, legacy_default, per_thread_default };
enum class SystemMemory : uint8_t { unknown, none, hmm, ats };
enum class MappingKind : uint8_t { anonymous, heap, stack, file, inaccessible, cuda };
enum class ProcessEnding : uint8_t { unknown, exited, exited_without_cleanup, killed, vanished, running };

// The first six follow CUmem_advise. Then come cudaStreamAttachMemAsync's scopes, cudaMemDiscardBatchAsync
// and cuMemSetAccess.
enum class AdviceKind : uint8_t {
  unknown,
  set_read_mostly,
  unset_read_mostly,
  set_preferred_location,
  unset_preferred_location,
  set_accessed_by,
  unset_accessed_by,
  attach_global,
  attach_host,
  attach_single,
  discard,
  allow_access,
  deny_access
};

// What became of a launch call.
enum class Outcome : uint8_t {
  ran,       // on the GPU; the times are 0 if they were lost
  captured,  // into a graph, so nothing ran
  rejected,  // the call failed
  returned,  // a blocking call came back; the work was done by then
};

enum class EventKind : uint8_t {
  cpu_fault,
  gpu_fault,
  migration,
  thrashing,
  throttling,
  remote_map,
  fatal_fault,
  launch,
  launch_time,
  allocation
};
inline constexpr size_t kEventKinds = 10;

// Ordered from best to worst.
enum class Coverage : uint8_t { complete, unknown, lossy, not_recorded };

enum class FactKey : uint8_t {
  command,
  executable,
  source_note,
  driver_version,
  cuda_version,
  cupti_version,
  cupti_library
};

// What is counted as it happens. schema/views/15_doubts.sql says what each means, and derives more.
enum class DoubtKind : uint8_t {
  unnamed_copies,
  unknown_call,
  nameless_work,
  late_events,
  untracked_pages,
  crowded_gpu,
  clocks_disagree,
  unreadable_records,
  missing_bytes,
  window,
  unrecorded_process,
  unseen_process,
  crashed_child
};

// After one of these errors the context is dead, and every later call returns it too. cuda.h says so of each
// but the uncorrectable ones (214, 220).
constexpr bool is_sticky_error(int64_t code) {
  for (const int sticky : {214, 220, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911}) {
    if (code == sticky) return true;
  }
  return false;
}

// The word for each value, as the public views and the command line spell it.
template <typename Enum>
inline constexpr auto kWords = nullptr;

// clang-format off
template <> inline constexpr auto kWords<Source> = std::array{"auto", "driver", "cupti", "imported"};
template <> inline constexpr auto kWords<Detail> = std::array{"full", "faults", "crash"};
template <> inline constexpr auto kWords<Access> = std::array{"unknown", "read", "write", "atomic", "prefetch"};
template <> inline constexpr auto kWords<Client> = std::array{"unknown", "kernel", "copy_engine"};
template <> inline constexpr auto kWords<MigrationCause> = std::array{
    "unknown", "prefetch_call", "fault", "speculation", "eviction", "access_counters"};
template <> inline constexpr auto kWords<RemoteMapCause> = std::array{
    "unknown", "coherence", "thrashing", "policy", "out_of_memory", "eviction"};
template <> inline constexpr auto kWords<FatalReason> = std::array{
    "unknown", "invalid_address", "permissions", "fault_type", "out_of_memory", "internal", "invalid_operation"};
template <> inline constexpr auto kWords<PagingKind> = std::array{"thrashing", "throttle_start", "throttle_end", "remote_map"};
template <> inline constexpr auto kWords<MemoryKind> = std::array{"unknown", "managed", "device", "pinned", "registered", "array"};
template <> inline constexpr auto kWords<EndReason> = std::array{
    "freed", "freed_on_stream", "context_destroyed", "replaced", "pool_released"};
template <> inline constexpr auto kWords<LaunchKind> = std::array{"kernel", "memcpy", "memset", "prefetch", "graph"};
template <> inline constexpr auto kWords<StreamKind> = std::array{
    "blocking", "non_blocking", "legacy_default", "per_thread_default"};
template <> inline constexpr auto kWords<SystemMemory> = std::array{"unknown", "none", "hmm", "ats"};
template <> inline constexpr auto kWords<MappingKind> = std::array{"anonymous", "heap", "stack", "file", "inaccessible", "cuda"};
template <> inline constexpr auto kWords<ProcessEnding> = std::array{
    "unknown", "exited", "exited_without_cleanup", "killed", "vanished", "running"};
template <> inline constexpr auto kWords<AdviceKind> = std::array{
    "unknown", "set_read_mostly", "unset_read_mostly", "set_preferred_location", "unset_preferred_location",
    "set_accessed_by", "unset_accessed_by", "attach_global", "attach_host", "attach_single", "discard",
    "allow_access", "deny_access"};
template <> inline constexpr auto kWords<EventKind> = std::array{
    "cpu_fault", "gpu_fault", "migration", "thrashing", "throttling", "remote_map", "fatal_fault", "launch",
    "launch_time", "allocation"};
template <> inline constexpr auto kWords<Coverage> = std::array{"complete", "unknown", "lossy", "not_recorded"};
template <> inline constexpr auto kWords<DoubtKind> = std::array{
    "unnamed_copies", "unknown_call", "nameless_work", "late_events", "untracked_pages", "crowded_gpu",
    "clocks_disagree", "unreadable_records", "missing_bytes", "window", "unrecorded_process", "unseen_process",
    "crashed_child"};
// clang-format on

// Values come from files, so one past the end is "unknown" rather than an error.
template <typename Enum>
constexpr const char* word(Enum value) {
  const auto index = static_cast<size_t>(value);
  return index < kWords<Enum>.size() ? kWords<Enum>[index] : "unknown";
}

template <typename Enum>
constexpr std::optional<Enum> from_word(std::string_view text) {
  for (size_t index = 0; index < kWords<Enum>.size(); ++index) {
    if (text == kWords<Enum>[index]) return static_cast<Enum>(index);
  }
  return std::nullopt;
}

}  // namespace uvmprof::record

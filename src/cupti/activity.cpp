// Records are read through the oldest structs that have the fields needed: newer CUPTI versions only append.
#include "cupti/activity.hpp"

#include <cupti.h>

#include <map>

#include "cupti/cupti_clock.hpp"
#include "cupti/recorder.hpp"

namespace uvmprof::cupti {
namespace {

using record::Coverage;
using record::EventKind;
using record::LaunchKind;
using Counter = CUpti_ActivityUnifiedMemoryCounter2;

static_assert(offsetof(CUpti_ActivityKernel8, graphNodeId) == offsetof(CUpti_ActivityKernel9, graphNodeId));

constexpr size_t kBufferBytes = size_t{512} << 10;
constexpr int64_t kLongestUnflushedNs = 500 * record::kMillisecond;
constexpr size_t kMostWindows = 4096;

struct Activity {
  std::mutex buffers_mutex;
  std::map<uint8_t*, int64_t> lent;  // with the time
  std::vector<uint8_t*> spare;
  std::atomic<bool> took_buffer = false;
  int64_t flushed_ns = 0;

  std::mutex decode_mutex;
  CuptiClock clock;
  record::Buffer decoded;
  std::atomic<uint32_t> paging_kinds = 0;
  // When each window closes, by when it opened. Records come late, so earlier windows still matter.
  std::map<int64_t, int64_t> windows = {{0, INT64_MAX}};
};

// The tightest of a few tries, in case the thread is descheduled between two readings.
CuptiClock::Sample sample_clocks() {
  CuptiClock::Sample best{};
  int64_t narrowest_ns = INT64_MAX;
  for (int attempt = 0; attempt < 3; ++attempt) {
    uint64_t cupti_ns = 0;
    const int64_t before_ns = record::now_ns();
    if (cuptiGetTimestamp(&cupti_ns) != CUPTI_SUCCESS) continue;
    const int64_t width_ns = record::now_ns() - before_ns;
    if (width_ns >= narrowest_ns) continue;
    narrowest_ns = width_ns;
    best = {static_cast<int64_t>(cupti_ns), before_ns + width_ns / 2 - static_cast<int64_t>(cupti_ns)};
  }
  return best;
}

record::ProcessorIndex processor(uint32_t device) {
  return device == UINT32_MAX ? record::kCpu : cupti_processor(device);
}

template <typename Work>
void decode_execution(Activity& activity, const CUpti_Activity* any, LaunchKind kind) {
  const auto& work = *reinterpret_cast<const Work*>(any);
  record::Execution execution{.start_ns = activity.clock.to_journal(work.start),
                              .end_ns = activity.clock.to_journal(work.end),
                              .graph_node = work.graphNodeId,
                              .correlation = work.correlationId,
                              .stream = work.streamId,
                              .kind = kind,
                              .outcome = record::Outcome::ran};
  // Only a graph's nodes can be unknown to the launch callback.
  if constexpr (requires { work.name; }) {
    if (work.graphNodeId != 0 && work.name != nullptr) execution.name = recorder().text(work.name);
  }
  activity.decoded.add(execution);
}

void decode_variable(Activity& activity, const CUpti_ActivityMemory3& memory) {
  const bool managed = memory.memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC;
  if (memory.memoryOperationType != CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION) return;
  if (!managed && memory.memoryKind != CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC) return;
  activity.decoded.add(
      record::Variable{.loaded_ns = activity.clock.to_journal(memory.timestamp),
                       .address = memory.address,
                       .bytes = memory.bytes,
                       .name = recorder().text(memory.name == nullptr ? "" : memory.name),
                       .context = memory.contextId,
                       .kind = managed ? record::MemoryKind::managed : record::MemoryKind::device});
}

void decode_paging(Activity& activity, const Counter& counter) {
  using namespace record;
  const int64_t start_ns = activity.clock.to_journal(counter.start);
  const int64_t end_ns = std::max(start_ns, activity.clock.to_journal(counter.end));
  const auto later = activity.windows.lower_bound(start_ns);
  if (later == activity.windows.begin() || start_ns >= std::prev(later)->second) return;
  Buffer& out = activity.decoded;
  const auto migration = [&](ProcessorIndex from, ProcessorIndex to) {
    out.add(Migration{start_ns, end_ns, end_ns - start_ns, counter.address, counter.value, from, to,
                      static_cast<MigrationCause>(counter.flags)});
  };
  const auto access = static_cast<Access>(counter.flags);
  switch (counter.counterKind) {
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD:
      return migration(kCpu, processor(counter.dstId));
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH:
      return migration(processor(counter.srcId), kCpu);
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD:
      return migration(processor(counter.srcId), processor(counter.dstId));
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT:
      return out.add(
          CpuFault{.time_ns = start_ns, .address = counter.address, .pc = counter.value, .access = access});
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT:
      return out.add(SampledBatch{start_ns, end_ns, counter.address, static_cast<uint32_t>(counter.value),
                                  processor(counter.srcId), access});
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_THRASHING:
      return out.add(PagingEvent{start_ns, counter.address, counter.value, kCpu, PagingKind::thrashing});
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_THROTTLING:
      out.add(
          PagingEvent{start_ns, counter.address, 0, processor(counter.srcId), PagingKind::throttle_start});
      return out.add(
          PagingEvent{end_ns, counter.address, 0, processor(counter.srcId), PagingKind::throttle_end});
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_REMOTE_MAP:
      return out.add(PagingEvent{start_ns, counter.address, counter.value, processor(counter.srcId),
                                 PagingKind::remote_map, static_cast<RemoteMapCause>(counter.flags)});
    default: return;
  }
}

void decode(Activity& activity, const CUpti_Activity* any) {
  switch (any->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return decode_execution<CUpti_ActivityKernel8>(activity, any, LaunchKind::kernel);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return decode_execution<CUpti_ActivityMemcpy5>(activity, any, LaunchKind::memcpy);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return decode_execution<CUpti_ActivityMemcpyPtoP4>(activity, any, LaunchKind::memcpy);
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return decode_execution<CUpti_ActivityMemset4>(activity, any, LaunchKind::memset);
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      return decode_variable(activity, *reinterpret_cast<const CUpti_ActivityMemory3*>(any));
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
      return decode_paging(activity, *reinterpret_cast<const Counter*>(any));
    default: return;
  }
}

void decode_buffer(Activity& activity, uint8_t* buffer, size_t used_bytes) {
  size_t dropped = 0;
  cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped);
  const CuptiClock::Sample now = sample_clocks();
  const std::lock_guard lock(activity.decode_mutex);
  activity.clock.add(now);
  activity.decoded.clear();
  CUpti_Activity* next = nullptr;
  CUptiResult result = CUPTI_ERROR_MAX_LIMIT_REACHED;
  while (used_bytes > 0 &&
         (result = cuptiActivityGetNextRecord(buffer, used_bytes, &next)) == CUPTI_SUCCESS) {
    decode(activity, next);
  }
  recorder().add(activity.decoded);
  if (dropped == 0 && result == CUPTI_ERROR_MAX_LIMIT_REACHED) return;
  // CUPTI does not say what was lost. Linking finds the launches that have no times.
  recorder().report_each(activity.paging_kinds, Coverage::lossy);
}

// CUPTI calls both of these inside our own flushes too, so they cannot use guarded().
void CUPTIAPI lend_buffer(uint8_t** buffer, size_t* bytes, size_t* most_records) noexcept try {
  *buffer = nullptr;
  *bytes = 0;
  *most_records = 0;
  Activity& activity = process_state<Activity>();
  const std::lock_guard lock(activity.buffers_mutex);
  if (activity.spare.empty()) activity.spare.push_back(new uint8_t[kBufferBytes]);
  activity.lent.emplace(activity.spare.back(), record::now_ns());
  *buffer = activity.spare.back();
  *bytes = kBufferBytes;
  activity.spare.pop_back();
} catch (...) {
  // Out of memory: CUPTI drops the record and counts it.
}

void CUPTIAPI take_buffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*bytes*/,
                          size_t used_bytes) noexcept {
  const bool was_inside = std::exchange(inside_collector, false);
  guarded([&] {
    Activity& activity = process_state<Activity>();
    decode_buffer(activity, buffer, used_bytes);
    activity.took_buffer = true;
    const std::lock_guard lock(activity.buffers_mutex);
    if (activity.lent.erase(buffer) != 0) activity.spare.push_back(buffer);
  });
  inside_collector = was_inside;
}

}  // namespace

std::string result_name(CUptiResult result) {
  const char* name = nullptr;
  cuptiGetResultString(result, &name);
  return name != nullptr ? name : "error " + std::to_string(result);
}

bool start_activity(bool launch_times) {
  process_state<Activity>().clock.add(sample_clocks());
  if (cuptiActivityRegisterCallbacks(lend_buffer, take_buffer) != CUPTI_SUCCESS) return false;
  if (!launch_times) return true;
  for (const CUpti_ActivityKind kind : {CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                        CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_MEMORY2}) {
    cuptiActivityEnable(kind);
  }
  // The plain KERNEL kind would make kernels run one at a time.
  return cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS;
}

std::string start_paging_activity(uint32_t kinds) {
  constexpr std::pair<EventKind, CUpti_ActivityUnifiedMemoryCounterKind> kCounters[] = {
      {EventKind::migration, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD},
      {EventKind::migration, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH},
      {EventKind::migration, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD},
      {EventKind::cpu_fault, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT},
      {EventKind::gpu_fault, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT},
      {EventKind::thrashing, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_THRASHING},
      {EventKind::throttling, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_THROTTLING},
      {EventKind::remote_map, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_REMOTE_MAP}};
  std::vector<CUpti_ActivityUnifiedMemoryCounterConfig> configuration;
  for (const auto& [kind, counter] : kCounters) {
    if ((kinds & record::bit(kind)) == 0) continue;
    configuration.push_back(
        {CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_SINGLE_DEVICE, counter, 0, 1});
  }
  CUptiResult result = cuptiActivityConfigureUnifiedMemoryCounter(
      configuration.data(), static_cast<uint32_t>(configuration.size()));
  if (result == CUPTI_SUCCESS) result = cuptiActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
  if (result == CUPTI_SUCCESS) {
    process_state<Activity>().paging_kinds = kinds;
    return {};
  }
  return "CUPTI refused its unified-memory records with " + result_name(result);
}

int64_t flush_complete_activity() {
  int64_t settled_ns = record::now_ns();
  Activity& activity = process_state<Activity>();
  // A flush holds up launches. While buffers fill and come back by themselves, it is seldom needed.
  const bool is_flowing = activity.took_buffer.exchange(false) && activity.paging_kinds == 0;
  if (!is_flowing || settled_ns - activity.flushed_ns > kLongestUnflushedNs) {
    if (cuptiActivityFlushAll(0) != CUPTI_SUCCESS) return 0;
    activity.flushed_ns = settled_ns;
    activity.took_buffer = false;
  }
  const std::lock_guard lock(activity.buffers_mutex);
  for (const auto& [buffer, lent_ns] : activity.lent) settled_ns = std::min(settled_ns, lent_ns);
  return settled_ns;
}

void flush_all_activity() {
  if (recorder().settings().detail == record::Detail::crash && process_state<Activity>().paging_kinds == 0)
    return;
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

void keep_paging_activity_between(int64_t open_ns, int64_t close_ns) {
  Activity& activity = process_state<Activity>();
  const std::lock_guard lock(activity.decode_mutex);
  activity.windows[open_ns] = close_ns;
  if (activity.windows.size() > kMostWindows) activity.windows.erase(activity.windows.begin());
}

}  // namespace uvmprof::cupti

// Records are read through the oldest structs that have the fields needed: newer CUPTI versions only append.
#include "cupti/activity.hpp"

#include "collector/guard.hpp"

namespace uvmprof::cupti {
namespace {

using record::LaunchKind;

static_assert(offsetof(CUpti_ActivityKernel8, graphNodeId) == offsetof(CUpti_ActivityKernel9, graphNodeId));

constexpr size_t kBufferBytes = size_t{512} << 10;
constexpr int64_t kLongestUnflushedNs = 500 * record::kMillisecond;

// CUPTI's buffer callbacks are given no pointer of ours.
std::atomic<Activity*> registered = nullptr;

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

}  // namespace

template <typename Work>
void Activity::decode_execution(const CUpti_Activity* any, LaunchKind kind) {
  const auto& work = *reinterpret_cast<const Work*>(any);
  record::Execution execution{.start_ns = clock_.to_journal(work.start),
                              .end_ns = clock_.to_journal(work.end),
                              .graph_node = work.graphNodeId,
                              .correlation = work.correlationId,
                              .stream = work.streamId,
                              .kind = kind,
                              .outcome = record::Outcome::ran};
  // Only a graph's nodes can be unknown to the launch callback.
  if constexpr (requires { work.name; }) {
    if (work.graphNodeId != 0 && work.name != nullptr) execution.name = recorder_.text(work.name);
  }
  decoded_.add(execution);
}

void Activity::decode_variable(const CUpti_ActivityMemory3& memory) {
  const bool managed = memory.memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC;
  if (memory.memoryOperationType != CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION) return;
  if (!managed && memory.memoryKind != CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC) return;
  decoded_.add(record::Variable{.loaded_ns = clock_.to_journal(memory.timestamp),
                                .address = memory.address,
                                .bytes = memory.bytes,
                                .name = recorder_.text(memory.name == nullptr ? "" : memory.name),
                                .context = memory.contextId,
                                .kind = managed ? record::MemoryKind::managed : record::MemoryKind::device});
}

void Activity::decode(const CUpti_Activity* any) {
  switch (any->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return decode_execution<CUpti_ActivityKernel8>(any, LaunchKind::kernel);
    case CUPTI_ACTIVITY_KIND_MEMCPY: return decode_execution<CUpti_ActivityMemcpy5>(any, LaunchKind::memcpy);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return decode_execution<CUpti_ActivityMemcpyPtoP4>(any, LaunchKind::memcpy);
    case CUPTI_ACTIVITY_KIND_MEMSET: return decode_execution<CUpti_ActivityMemset4>(any, LaunchKind::memset);
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      return decode_variable(*reinterpret_cast<const CUpti_ActivityMemory3*>(any));
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
      if (decode_paging_) decode_paging_(*any, clock_, decoded_);
      return;
    default: return;
  }
}

void Activity::decode_buffer(uint8_t* buffer, size_t used_bytes) {
  size_t dropped = 0;
  cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped);
  const CuptiClock::Sample now = sample_clocks();
  const std::lock_guard lock(decode_mutex_);
  clock_.add(now);
  decoded_.clear();
  CUpti_Activity* next = nullptr;
  CUptiResult result = CUPTI_ERROR_MAX_LIMIT_REACHED;
  while (used_bytes > 0 &&
         (result = cuptiActivityGetNextRecord(buffer, used_bytes, &next)) == CUPTI_SUCCESS) {
    decode(next);
  }
  recorder_.add(decoded_);
  if (dropped == 0 && result == CUPTI_ERROR_MAX_LIMIT_REACHED) return;
  // CUPTI does not say what was lost. Linking finds the launches that have no times.
  recorder_.report_each(paging_kinds_, record::Coverage::lossy);
}

void CUPTIAPI Activity::lend_buffer(uint8_t** buffer, size_t* bytes, size_t* most_records) noexcept try {
  *buffer = nullptr;
  *bytes = 0;
  *most_records = 0;
  Activity& activity = *registered;
  if (activity.recorder_.is_inherited()) return;
  const std::lock_guard lock(activity.buffers_mutex_);
  if (activity.spare_.empty()) activity.spare_.push_back(new uint8_t[kBufferBytes]);
  activity.lent_.emplace(activity.spare_.back(), record::now_ns());
  *buffer = activity.spare_.back();
  *bytes = kBufferBytes;
  activity.spare_.pop_back();
} catch (...) {
  // Out of memory: CUPTI drops the record and counts it.
}

void CUPTIAPI Activity::take_buffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer,
                                    size_t /*bytes*/, size_t used_bytes) noexcept {
  Activity& activity = *registered;
  // CUPTI also calls this inside the collector's own flushes, where guarded() would skip it.
  const bool was_inside = std::exchange(collector::inside_collector, false);
  guarded(activity.recorder_, [&] {
    activity.decode_buffer(buffer, used_bytes);
    activity.took_buffer_ = true;
    const std::lock_guard lock(activity.buffers_mutex_);
    if (activity.lent_.erase(buffer) != 0) activity.spare_.push_back(buffer);
  });
  collector::inside_collector = was_inside;
}

bool Activity::start() {
  clock_.add(sample_clocks());
  registered = this;
  if (cuptiActivityRegisterCallbacks(lend_buffer, take_buffer) != CUPTI_SUCCESS) return false;
  if (!has_launch_times()) return true;
  for (const CUpti_ActivityKind kind : {CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                        CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_MEMORY2}) {
    cuptiActivityEnable(kind);
  }
  // The plain KERNEL kind would make kernels run one at a time.
  return cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS;
}

CUptiResult Activity::start_paging(uint32_t kinds, PagingDecoder decoder) {
  {
    const std::lock_guard lock(decode_mutex_);
    decode_paging_ = std::move(decoder);
  }
  const CUptiResult result = cuptiActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
  if (result == CUPTI_SUCCESS) paging_kinds_ = kinds;
  return result;
}

int64_t Activity::flush_complete() {
  int64_t complete_ns = record::now_ns();
  if (!has_launch_times() && !has_paging()) return complete_ns;
  // A flush holds up launches. While buffers fill and come back by themselves, it is seldom needed.
  const bool is_flowing = took_buffer_.exchange(false) && !has_paging();
  if (!is_flowing || complete_ns - flushed_ns_ > kLongestUnflushedNs) {
    if (cuptiActivityFlushAll(0) != CUPTI_SUCCESS) return 0;
    flushed_ns_ = complete_ns;
    took_buffer_ = false;
  }
  const std::lock_guard lock(buffers_mutex_);
  for (const auto& [buffer, lent_ns] : lent_) complete_ns = std::min(complete_ns, lent_ns);
  return complete_ns;
}

void Activity::flush_all() {
  if (has_launch_times() || has_paging()) cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

}  // namespace uvmprof::cupti

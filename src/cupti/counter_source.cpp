#include "cupti/counter_source.hpp"

namespace uvmprof::cupti {
namespace {

using record::EventKind;

constexpr int64_t kLongestDelayNs = record::kSecond;
constexpr size_t kMostWindows = 4096;

// These numbers are above all of the driver's own, since one process may use both sources in turn.
record::ProcessorIndex processor(uint32_t ordinal) {
  return ordinal == UINT32_MAX ? record::kCpu : static_cast<record::ProcessorIndex>(ordinal + 256);
}

CUptiResult configure_counters(uint32_t kinds) {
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
  return cuptiActivityConfigureUnifiedMemoryCounter(configuration.data(),
                                                    static_cast<uint32_t>(configuration.size()));
}

}  // namespace

uint32_t CounterSource::wanted_kinds() const {
  const record::Detail detail = recorder_.settings().detail;
  // CUPTI has no fatal faults: the last ordinary fault stands in for them.
  return detail == record::Detail::crash ? bit(EventKind::gpu_fault) : collector::paging_kinds(detail);
}

uint32_t CounterSource::start() {
  if (activity_ == nullptr) return 0;
  CUptiResult result = configure_counters(wanted_kinds());
  if (result == CUPTI_SUCCESS)
    result = activity_->start_paging(wanted_kinds(), std::bind_front(&CounterSource::decode, this));
  if (result == CUPTI_SUCCESS) return wanted_kinds();
  recorder_.fact(record::FactKey::source_note,
                 "CUPTI refused its unified-memory records with " + result_name(result));
  return 0;
}

void CounterSource::set_window(int64_t now_ns, bool open) {
  const std::lock_guard lock(windows_mutex_);
  if (open) {
    windows_[now_ns] = INT64_MAX;
  } else {
    windows_.rbegin()->second = now_ns;
  }
  if (windows_.size() > kMostWindows) windows_.erase(windows_.begin());
}

bool CounterSource::is_in_window(int64_t time_ns) {
  const std::lock_guard lock(windows_mutex_);
  const auto later = windows_.lower_bound(time_ns);
  return later != windows_.begin() && time_ns < std::prev(later)->second;
}

int64_t CounterSource::complete_until(int64_t /*polled_ns*/, int64_t flushed_ns) const {
  return flushed_ns - kLongestDelayNs;
}

void CounterSource::on_gpu_found(const record::Device& gpu) {
  recorder_.add(record::Processor{gpu.uuid, processor(gpu.ordinal)});
}

void CounterSource::decode(const CUpti_Activity& any, const CuptiClock& clock, record::Buffer& out) {
  using namespace record;
  const auto& counter = reinterpret_cast<const CUpti_ActivityUnifiedMemoryCounter2&>(any);
  const int64_t start_ns = clock.to_journal(counter.start);
  const int64_t end_ns = std::max(start_ns, clock.to_journal(counter.end));
  if (!is_in_window(start_ns)) return;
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

}  // namespace uvmprof::cupti

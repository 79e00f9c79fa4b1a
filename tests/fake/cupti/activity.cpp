// A record takes its place in a buffer at the launch, so one unfinished kernel holds the whole buffer back.
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <ctime>
#include <map>
#include <mutex>
#include <set>

#include "cupti/cupti.hpp"

using namespace fake;

namespace {

using Counter = CUpti_ActivityUnifiedMemoryCounter2;
using CounterKind = CUpti_ActivityUnifiedMemoryCounterKind;

// Larger than any struct, as a newer CUPTI's records would be.
constexpr size_t kRecordBytes = 256;

struct Buffer {
  uint8_t* start = nullptr;
  size_t bytes = 0;
  size_t used_bytes = 0;
  std::map<uint8_t*, std::shared_ptr<Work>> work;  // written on delivery
};

struct Records {
  std::mutex flushing;
  std::mutex mutex;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::set<CUpti_ActivityKind> kinds;
  std::set<CounterKind> counters;
  std::vector<Buffer> buffers;
  size_t dropped = 0;
  std::vector<Event> ring;  // read only by a flush; what does not fit is not counted anywhere
  std::map<std::tuple<Processor, Client, uint32_t>, Counter> open_batches;

  // Null if the client has no buffer to give.
  uint8_t* reserve() {
    if (buffers.empty() || buffers.back().used_bytes + kRecordBytes > buffers.back().bytes) {
      Buffer fresh;
      size_t most_records = 0;
      if (request != nullptr) request(&fresh.start, &fresh.bytes, &most_records);
      dropped += fresh.start == nullptr ? 1 : 0;
      if (fresh.start == nullptr) return nullptr;
      buffers.push_back(fresh);
    }
    Buffer& buffer = buffers.back();
    return buffer.start + std::exchange(buffer.used_bytes, buffer.used_bytes + kRecordBytes);
  }

  template <typename Record>
  void add(const Record& record) {
    if (uint8_t* slot = reserve()) std::memcpy(slot, &record, sizeof record);
  }
};

// CUPTI's clock is the real time. A fixed offset keeps the order of events exact.
uint64_t cupti_time(int64_t driver_ns) {
  static const int64_t offset_ns = std::time(nullptr) * 1'000'000'000 - now_ns();
  return driver_ns == 0 ? 0 : driver_ns + offset_ns;
}

uint32_t device_id(Processor processor) { return processor == kCpu ? UINT32_MAX : ordinal_of(processor); }

CUpti_ActivityKind activity_kind(const Work& work) {
  switch (work.kind) {
    case Work::Kind::kernel: return CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    case Work::Kind::memcpy: return CUPTI_ACTIVITY_KIND_MEMCPY;
    case Work::Kind::memset: return CUPTI_ACTIVITY_KIND_MEMSET;
    default: return CUPTI_ACTIVITY_KIND_INVALID;
  }
}

template <typename Record>
void write_work(const Work& work, uint8_t* slot) {
  const Context& context = *work.stream->context;
  // After a fault, even kernels that finished long before have lost their times.
  const bool timed = context.error == CUDA_SUCCESS && work.end_ns != 0;
  Record record{.kind = activity_kind(work)};
  record.start = timed ? cupti_time(work.start_ns) : 0;
  record.end = timed ? cupti_time(work.end_ns) : 0;
  record.deviceId = context.device;
  record.contextId = context.id;
  record.streamId = work.stream->id;
  record.correlationId = work.correlation;
  record.graphNodeId = work.graph_node;
  if constexpr (requires { record.name; }) record.name = work.symbol;
  std::memcpy(slot, &record, sizeof record);
}

CounterKind counter_kind(const Event& event) {
  switch (event.type) {
    case Type::cpu_fault: return CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT;
    case Type::gpu_fault:
    case Type::replay: return CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT;
    case Type::thrashing: return CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_THRASHING;
    case Type::throttle_end: return CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_THROTTLING;
    case Type::remote_map: return CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_REMOTE_MAP;
    case Type::migration:
      return event.source == kCpu      ? CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD
             : event.processor == kCpu ? CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH
                                       : CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD;
    default: return CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_UNKNOWN;
  }
}

// A batch of GPU faults becomes one record, with its first address.
void add_counter(Records& records, const Event& event) {
  const bool is_migration = event.type == Type::migration;
  const bool is_fault = event.type == Type::cpu_fault || event.type == Type::gpu_fault;
  const Counter counter{.kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
                        .counterKind = counter_kind(event),
                        .value = event.type == Type::cpu_fault ? event.pc
                                 : is_fault                    ? 0
                                                               : event.bytes,
                        .start = cupti_time(event.time_ns),
                        .end = cupti_time(std::max(event.time_ns, event.end_ns)),
                        .address = event.address,
                        .srcId = device_id(is_migration ? event.source : event.processor),
                        .dstId = device_id(is_migration ? event.processor : event.source),
                        .processId = static_cast<uint32_t>(getpid()),
                        .flags = is_fault ? static_cast<uint8_t>(event.access) : event.why};
  const std::tuple batch(event.processor, event.client, event.batch);
  if (event.type == Type::gpu_fault) {
    ++records.open_batches.try_emplace(batch, counter).first->second.value;
  } else if (event.type != Type::replay) {
    records.add(counter);
  } else if (const auto closed = records.open_batches.extract(batch)) {
    closed.mapped().end = counter.start;
    records.add(closed.mapped());
  }
}

bool is_counted(const Records& records, const Event& event) {
  return records.kinds.contains(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER) &&
         records.counters.contains(counter_kind(event));
}

}  // namespace

void Activity::queued(const std::shared_ptr<Work>& work) {
  Records& records = instance<Records>();
  const std::lock_guard lock(records.mutex);
  if (!records.kinds.contains(activity_kind(*work))) return;
  if (uint8_t* slot = records.reserve()) records.buffers.back().work[slot] = work;
}

void Activity::variable(const char* name, uint64_t address, uint64_t bytes, const Context& context) {
  Records& records = instance<Records>();
  const std::lock_guard lock(records.mutex);
  if (!records.kinds.contains(CUPTI_ACTIVITY_KIND_MEMORY2)) return;
  for (const auto kind : {CUPTI_ACTIVITY_MEMORY_KIND_MANAGED, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC}) {
    records.add(CUpti_ActivityMemory3{.kind = CUPTI_ACTIVITY_KIND_MEMORY2,
                                      .memoryOperationType = CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION,
                                      .memoryKind = kind,
                                      .address = address,
                                      .bytes = bytes,
                                      .timestamp = cupti_time(now_ns()),
                                      .contextId = context.id,
                                      .name = name});
  }
}

bool Activity::wants(const Event& event) {
  Records& records = instance<Records>();
  const std::lock_guard lock(records.mutex);
  return is_counted(records, event);
}

void Activity::paging(const Event& event) {
  Records& records = instance<Records>();
  const std::lock_guard lock(records.mutex);
  if (is_counted(records, event) && std::ssize(records.ring) < settings().cupti_slots)
    records.ring.push_back(event);
}

void fake::stop_activity() {
  Records& records = instance<Records>();
  const std::lock_guard lock(records.mutex);
  records.kinds.clear();
  records.buffers.clear();
  records.ring.clear();
  records.request = nullptr;
}

CUptiResult cuptiGetTimestamp(uint64_t* time) {
  MAY_FAIL();
  *time = cupti_time(now_ns());
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  MAY_FAIL();
  Records& records = instance<Records>();
  const std::lock_guard lock(records.mutex);
  records.request = request;
  records.complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig* counters,
                                                       uint32_t count) {
  MAY_FAIL();
  Records& records = instance<Records>();
  const std::lock_guard lock(records.mutex);
  if (records.kinds.contains(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER))
    return CUPTI_ERROR_INVALID_OPERATION;
  for (uint32_t index = 0; index < count; ++index) records.counters.insert(counters[index].kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  MAY_FAIL();
  constexpr auto kTooEarly = static_cast<CUptiResult>(13);
  if (kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER && !driver_ready) return kTooEarly;
  Records& records = instance<Records>();
  const std::lock_guard lock(records.mutex);
  records.kinds.insert(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  MAY_FAIL();
  Records& records = instance<Records>();
  const std::lock_guard lock(records.mutex);
  records.kinds.erase(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  MAY_FAIL();
  Records& records = instance<Records>();
  const std::lock_guard flushing(records.flushing);
  if (tool.load()->wants({.type = Type::replay})) publish_deferred();
  std::unique_lock lock(records.mutex);
  for (const Event& event : std::exchange(records.ring, {})) add_counter(records, event);
  std::vector<Buffer> ready;
  for (Buffer& buffer : std::exchange(records.buffers, {})) {
    const bool finished = std::all_of(buffer.work.begin(), buffer.work.end(),
                                      [](const auto& entry) { return entry.second->end_ns != 0; });
    (finished || flags != 0 ? ready : records.buffers).push_back(std::move(buffer));
  }
  const CUpti_BuffersCallbackCompleteFunc complete = records.complete;
  lock.unlock();
  for (const Buffer& buffer : ready) {
    for (const auto& [slot, work] : buffer.work) {
      if (work->kind == Work::Kind::kernel) write_work<CUpti_ActivityKernel9>(*work, slot);
      if (work->kind == Work::Kind::memcpy) write_work<CUpti_ActivityMemcpy5>(*work, slot);
      if (work->kind == Work::Kind::memset) write_work<CUpti_ActivityMemset4>(*work, slot);
    }
    complete(nullptr, 0, buffer.start, buffer.bytes, buffer.used_bytes);
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used_bytes, CUpti_Activity** record) {
  MAY_FAIL();
  uint8_t* next = *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + kRecordBytes;
  if (next >= buffer + used_bytes) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, uint32_t /*stream*/, size_t* dropped) {
  MAY_FAIL();
  Records& records = instance<Records>();
  const std::lock_guard lock(records.mutex);
  *dropped = std::exchange(records.dropped, 0);
  return CUPTI_SUCCESS;
}

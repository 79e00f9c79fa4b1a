#include "import/events.hpp"

#include <algorithm>

namespace uvmprof::import {
namespace {

constexpr int64_t kMostPagingBytes = int64_t{64} << 30;
constexpr int64_t kMostAllocationBytes = int64_t{1} << 48;

// From CUpti_ActivityMemoryKind.
record::MemoryKind memory_kind(int64_t code) {
  switch (code) {
    case 2: return record::MemoryKind::pinned;
    case 3:
    case 6: return record::MemoryKind::device;
    case 4: return record::MemoryKind::array;
    case 5:
    case 7: return record::MemoryKind::managed;
    default: return record::MemoryKind::unknown;
  }
}

}  // namespace

void add_range(Event event, ProcessRecords& process) {
  const bool begins = event.next<bool>();
  const auto handle = event.next<uint64_t>();
  const auto thread = event.next<uint32_t>();
  if (begins) {
    process.buffer().add(
        record::RangeBegin{event.time_ns(), handle, process.text(event.next_text()), thread});
  } else {
    process.buffer().add(record::RangeEnd{event.time_ns(), handle, thread});
  }
}

void add_memory(Event event, ProcessRecords& process) {
  const bool is_free = event.next<bool>();
  record::Allocate allocate{.time_ns = event.time_ns()};
  allocate.address = event.next<uint64_t>();
  allocate.bytes = event.next_size(kMostAllocationBytes);
  allocate.kind = memory_kind(event.next());
  // Host and managed memory may be listed under no GPU, as -1 in 32 bits.
  if (const auto device = event.next_optional(); device && static_cast<int32_t>(*device) >= 0) {
    allocate.device = process.processor(device) - 1;
  }
  allocate.name = process.text(event.next_text());
  allocate.thread = event.next<uint32_t>();
  allocate.api = process.text(event.next_optional());
  allocate.stack = process.call_stack(event.next_optional());
  if (is_free) {
    process.buffer().add(record::Free{.time_ns = allocate.time_ns,
                                      .call_ns = allocate.time_ns,
                                      .address = allocate.address,
                                      .stack = allocate.stack,
                                      .reason = record::EndReason::freed});
  } else {
    process.buffer().add(allocate);
  }
}

void add_launch(Event event, ProcessRecords& process) {
  record::Execution execution{.outcome = record::Outcome::ran};
  record::Launch launch{.time_ns = event.time_ns(), .executions = 1};
  execution.start_ns = event.next_time();
  execution.end_ns = event.next_time();
  launch.work.kind = execution.kind = event.next_word<record::LaunchKind>();
  const int64_t device = event.next();
  launch.context = event.next<uint32_t>();
  launch.stream = execution.stream = event.next<uint32_t>();
  launch.work.name = execution.name = process.text(event.next_optional());
  if (execution.name == record::TextId{}) launch.work.name = process.text(std::string(word(execution.kind)));
  launch.work.bytes = event.next_size(kMostAllocationBytes);
  launch.thread = event.next<uint32_t>();
  launch.work.stack = process.call_stack(event.next_optional());
  for (uint32_t& blocks : launch.work.grid) blocks = event.next<uint32_t>();
  for (uint32_t& threads : launch.work.block) threads = event.next<uint32_t>();

  process.define_stream(device, launch.context, launch.stream);
  launch.correlation = execution.correlation = process.next_correlation();
  process.buffer().add(execution);
  process.buffer().add(launch);
}

// Where the file does not say what a call waited for, the wait covers no launch by name. The linker still
// takes it to cover those that had ended.
void add_wait(Event event, ProcessRecords& process) {
  record::Synchronize wait{.time_ns = event.time_ns()};
  wait.call_ns = event.next_time();
  std::optional<int64_t> context = event.next_optional();
  if (!context) context = process.only_context();
  const std::optional<int64_t> stream = event.next_optional();
  const bool whole_context = event.next<bool>();
  wait.context = static_cast<uint32_t>(context.value_or(0));
  wait.stream = static_cast<uint32_t>(stream.value_or(record::kAllStreams));
  wait.covers_ns = context && (stream || whole_context) ? wait.call_ns : -kLatestNs;
  wait.thread = event.next<uint32_t>();
  wait.stack = process.call_stack(event.next_optional());
  process.buffer().add(wait);
}

void add_cpu_fault(Event event, ProcessRecords& process) {
  record::CpuFault fault{.time_ns = event.time_ns()};
  fault.address = event.next<uint64_t>();
  fault.access = event.next_code<record::Access>();
  Place place;
  for (std::optional<int64_t>& part : place) part = event.next_optional();
  fault.stack = process.place_stack(place);
  process.buffer().add(fault);
}

void add_gpu_fault(Event event, ProcessRecords& process) {
  record::SampledBatch batch{.time_ns = event.time_ns()};
  batch.end_ns = std::max(batch.time_ns, event.next_time());
  batch.address = event.next<uint64_t>();
  batch.count = static_cast<uint32_t>(event.next_size(INT32_MAX));
  batch.processor = process.processor(event.next());
  batch.access = event.next_code<record::Access>();
  process.buffer().add(batch);
}

void add_migration(Event event, ProcessRecords& process) {
  record::Migration migration{.time_ns = event.time_ns()};
  migration.end_ns = std::max(migration.time_ns, event.next_time());
  migration.copy_ns = migration.end_ns - migration.time_ns;
  migration.address = event.next<uint64_t>();
  migration.bytes = event.next_size(kMostPagingBytes);
  migration.from = process.processor(event.next_optional());
  migration.to = process.processor(event.next_optional());
  migration.cause = event.next_code<record::MigrationCause>();
  process.buffer().add(migration);
}

void add_paging(Event event, ProcessRecords& process) {
  record::PagingEvent paging{.time_ns = event.time_ns()};
  paging.kind = event.next_word<record::PagingKind>();
  paging.address = event.next<uint64_t>();
  paging.bytes = event.next_size(kMostPagingBytes);
  paging.processor = process.processor(event.next_optional());
  paging.cause = event.next_code<record::RemoteMapCause>();
  process.buffer().add(paging);
}

}  // namespace uvmprof::import

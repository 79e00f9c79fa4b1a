// SQLite sorts each kind of event, spilling to disk if it must. Merging those streams gives one sequence in
// time order, so the linker never holds more than a buffer of it.
#include "import/import.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "base/error.hpp"
#include "base/text.hpp"
#include "import/process_records.hpp"
#include "import/trace_file.hpp"

namespace uvmprof::import {
namespace {

constexpr size_t kBufferBytes = 256 << 10;
constexpr size_t kMostProcesses = 65536;
constexpr int64_t kLatestNs = int64_t{1} << 62;
constexpr int64_t kMostPagingBytes = int64_t{64} << 30;
constexpr int64_t kMostAllocationBytes = int64_t{1} << 48;

// One row of a view in sql/events.sql, read from left to right after its time and pid.
class Event {
 public:
  Event(const store::Statement& row, int64_t origin_ns) : row_(row), origin_ns_(origin_ns) {}

  int64_t time_ns() const { return time_at(0); }
  int64_t pid() const { return row_.integer(1); }

  int64_t next_time() { return time_at(column_++); }
  std::optional<int64_t> next_optional() { return row_.optional_integer(column_++); }
  std::string next_text() { return row_.text(column_++); }

  template <typename Value = int64_t>
  Value next() {
    return static_cast<Value>(row_.integer(column_++));
  }

  template <typename Enum>
  Enum next_word() {
    return record::from_word<Enum>(next_text()).value();
  }

  // For the enumerations that uvmprof numbers as CUPTI does. In each, 0 is unknown.
  template <typename Enum>
  Enum next_code() {
    const auto code = next<uint64_t>();
    return static_cast<Enum>(code < record::kWords<Enum>.size() ? code : 0);
  }

  uint64_t next_size(int64_t most) {
    const int64_t size = next();
    if (size < 0 || size > most) throw Error(fmt::format("an event has the impossible size {}", size));
    return size;
  }

 private:
  // CUPTI gives 0 for a time that it lost, and so do records.
  int64_t time_at(int column) const {
    const int64_t time = row_.integer(column);
    if (time < -kLatestNs || time > kLatestNs)
      throw Error(fmt::format("an event has the impossible time {}", time));
    return time == 0 ? 0 : time - origin_ns_;
  }

  const store::Statement& row_;
  int64_t origin_ns_;
  int column_ = 2;
};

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

struct Stream {
  store::Statement row;
  void (*add)(Event, ProcessRecords&);
  int64_t time = 0;  // of the row, as in the file

  bool advance() {
    if (!row.step()) return false;
    time = row.integer(0);
    return true;
  }
};

// Those that have a row, in the order that settles ties: a cause before its effect.
std::vector<Stream> open_streams(const store::Database& trace) {
  std::vector<Stream> streams;
  const auto open = [&](std::string_view kind, void (*add)(Event, ProcessRecords&)) {
    Stream stream{trace.prepare(fmt::format("SELECT * FROM {}_events", kind)), add};
    if (stream.advance()) streams.push_back(std::move(stream));
  };
  open("wait", add_wait);
  open("range", add_range);
  open("memory", add_memory);
  open("launch", add_launch);
  open("cpu_fault", add_cpu_fault);
  open("gpu_fault", add_gpu_fault);
  open("migration", add_migration);
  open("paging", add_paging);
  return streams;
}

// The processes of a file, and the way out for their records.
class Processes {
 public:
  Processes(const store::Database& trace, const RecordSink& sink) : tables_(trace), sink_(sink) {}

  bool has_cuda_events() const { return !tables_.coverage.empty() && !processes_.empty(); }
  const std::string& first_command() const { return processes_.front().command(); }

  void add(const Event& event, const Stream& stream) {
    const auto [entry, is_new] = numbers_.try_emplace(event.pid(), processes_.size());
    if (numbers_.size() > kMostProcesses)
      throw Error(fmt::format("it has over {} processes", kMostProcesses));
    if (is_new) processes_.emplace_back(tables_, event.pid(), event.time_ns());
    ProcessRecords& process = processes_[entry->second];
    const size_t before = process.buffer().size();
    stream.add(event, process);
    held_bytes_ += process.buffer().size() - before;
    if (held_bytes_ > kBufferBytes) flush(event.time_ns());
  }

  void flush(int64_t time_ns) {
    for (size_t number = 0; number < processes_.size(); ++number) {
      record::Buffer& buffer = processes_[number].buffer();
      if (buffer.empty()) continue;
      buffer.add(record::Watermark{time_ns, time_ns});
      sink_(number, buffer.bytes());
      buffer = {};
    }
    held_bytes_ = 0;
  }

 private:
  TraceTables tables_;
  const RecordSink& sink_;
  std::deque<ProcessRecords> processes_;
  std::map<int64_t, size_t> numbers_;  // by pid
  size_t held_bytes_ = 0;
};

ImportedRun read_events(const store::Database& trace, const RecordSink& sink) {
  auto run = trace.query("SELECT origin_ns, tool, tool_version, host, started_at, duration_ns FROM in_run");
  run.step();
  const int64_t origin_ns = std::clamp<int64_t>(run.integer(0), 0, kLatestNs - 1);

  Processes processes(trace, sink);
  int64_t last_ns = 0;
  for (std::vector<Stream> streams = open_streams(trace); !streams.empty();) {
    const auto first = std::ranges::min_element(streams, {}, &Stream::time);
    const Event event(first->row, origin_ns);
    processes.add(event, *first);
    last_ns = event.time_ns();
    if (!first->advance()) streams.erase(first);
  }
  if (!processes.has_cuda_events()) {
    throw Error("it has no CUDA events", "Record with `nsys profile --trace=cuda`, or with `uvmprof run`.");
  }
  processes.flush(last_ns);

  std::vector<std::string> words;
  for (auto word = trace.query("SELECT word FROM in_command"); word.step();) words.push_back(word.text(0));
  return {.tool = run.text(1),
          .tool_version = run.text(2),
          .command = words.empty() ? processes.first_command() : shell_command(words),
          .host = run.text(3),
          .started_at = run.text(4),
          .duration_ns = run.optional_integer(5)};
}

}  // namespace

ImportedRun read_trace(const std::string& path, const RecordSink& sink) {
  const store::Database trace = open_trace(path);
  try {
    return read_events(trace, sink);
  } catch (const Error& error) {
    throw Error(fmt::format("cannot import {}: {}", path, error.what()),
                error.next_step().empty() ? "Export or copy it again." : error.next_step());
  }
}

}  // namespace uvmprof::import

// Each kind of event is read in time order, which SQLite can sort on disk. Merging those streams gives one
// sequence, so the linker never holds more than a buffer of it.
#include "import/import.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "base/error.hpp"
#include "base/text.hpp"
#include "import/events.hpp"
#include "import/trace_file.hpp"

namespace uvmprof::import {
namespace {

constexpr size_t kBufferBytes = 256 << 10;
constexpr size_t kMostProcesses = 65536;

struct Stream {
  store::Statement row;
  EventAdder add;
  Order order;
  int64_t time = INT64_MIN;  // of the row, as in the file

  bool advance() {
    if (!row.step()) return false;
    const int64_t before = std::exchange(time, row.integer(0));
    if (time < before && order == Order::as_listed) throw NotInOrder();
    return true;
  }
};

// Those that have a row, in the order that settles ties: a cause before its effect.
std::vector<Stream> open_streams(const store::Database& trace, Order bulk_order) {
  std::vector<Stream> streams;
  const auto open = [&](std::string_view rows, EventAdder add, Order order = Order::sorted) {
    Stream stream{trace.prepare(fmt::format("SELECT * FROM {}", rows)), add, order};
    if (stream.advance()) streams.push_back(std::move(stream));
  };
  const auto open_bulk = [&](const std::string& view, EventAdder add) {
    open(bulk_order == Order::sorted ? view + " ORDER BY start" : view, add, bulk_order);
  };
  open("wait_events", add_wait);
  open("range_events", add_range);
  open("memory_events", add_memory);
  open("launch_events", add_launch);
  open_bulk("cpu_fault_events", add_cpu_fault);
  open_bulk("gpu_fault_events", add_gpu_fault);
  open_bulk("migration_events", add_migration);
  open("paging_events", add_paging);
  return streams;
}

// The processes of a file, and the way out for their records.
class Processes {
 public:
  Processes(const store::Database& trace, const RecordSink& sink) : tables_(trace), sink_(sink) {}

  bool has_cuda_events() const { return !tables_.coverage.empty() && !processes_.empty(); }
  const std::string& first_command() const { return processes_.front().command(); }

  void add(const Event& event, const Stream& stream) {
    const int64_t pid = event.pid();
    const auto [entry, is_new] = numbers_.try_emplace(pid, processes_.size());
    if (numbers_.size() > kMostProcesses)
      throw Error(fmt::format("it has over {} processes", kMostProcesses));
    if (is_new) processes_.emplace_back(tables_, pid, event.time_ns());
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

ImportedRun read_events(const store::Database& trace, Order order, const RecordSink& sink) {
  auto run = trace.query("SELECT origin_ns, tool, tool_version, host, started_at, duration_ns FROM in_run");
  run.step();
  const int64_t origin_ns = std::clamp<int64_t>(run.integer(0), 0, kLatestNs - 1);

  Processes processes(trace, sink);
  int64_t last_ns = 0;
  for (std::vector<Stream> streams = open_streams(trace, order); !streams.empty();) {
    const auto first = std::ranges::min_element(streams, {}, &Stream::time);
    const Event event(first->row, first->time, origin_ns);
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

ImportedRun read_trace(const std::string& path, Order order, const RecordSink& sink) {
  const store::Database trace = open_trace(path);
  try {
    return read_events(trace, order, sink);
  } catch (const Error& error) {
    throw Error(fmt::format("cannot import {}: {}", path, error.what()),
                error.next_step().empty() ? "Export or copy it again." : error.next_step());
  }
}

}  // namespace uvmprof::import

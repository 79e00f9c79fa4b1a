#include "report/perfetto/perfetto.hpp"

#include <set>
#include <unordered_map>

#include "base/kernel_name.hpp"
#include "profile/catalog.hpp"
#include "profile/events.hpp"
#include "profile/lookups.hpp"
#include "report/files.hpp"
#include "report/levels.hpp"
#include "report/perfetto/trace_writer.hpp"
#include "report/progress.hpp"

namespace uvmprof::report {
namespace {

using namespace perfetto;
using profile::clamped;
using profile::StoredTransfer;

using Arguments = std::initializer_list<std::pair<ArgumentName, int64_t>>;

constexpr int64_t kCounterSteps = 4096;
constexpr size_t kLongestName = 4096;

// What a kind of event's track and its counter are called.
struct TrackNames {
  const char* events;
  const char* counter;
};

TrackNames fault_names(const StoredTransfer& transfer) {
  if (transfer.initiator == Initiator::cpu_fault) return {"CPU faults", "CPU faults so far"};
  return {"GPU faults", "GPU faults so far"};
}

TrackNames migration_names(const StoredTransfer& transfer) {
  if (transfer.direction == Direction::host_to_device) return {"Migrations to GPU", "Bytes to GPU so far"};
  if (transfer.direction == Direction::device_to_host) return {"Migrations to host", "Bytes to host so far"};
  return {"Migrations, other", "Other bytes migrated so far"};
}

enum class SpanKind { range, wait, paging_event, fatal_fault, signal, failed_call };
constexpr auto words_of(SpanKind) {
  return std::array{"range", "wait", "paging_event", "fatal_fault", "signal", "failed_call"};
}

struct Span {
  SpanKind kind{};
  ProcessId process_id;
  std::string name;
  int64_t thread_id = 0, start_ns = 0, end_ns = 0, address = 0, iteration = 0;
  UVMPROF_COLUMNS(kind, process_id, name, thread_id, start_ns, end_ns, address, iteration)
};

std::pair<std::string, std::string> track_and_name(const Span& span) {
  switch (span.kind) {
    case SpanKind::range: return {fmt::format("Thread {} NVTX ranges", span.thread_id), span.name};
    case SpanKind::wait: return {fmt::format("Thread {} waits", span.thread_id), "wait for the GPU"};
    case SpanKind::paging_event: return {"Driver: " + span.name, span.name};
    case SpanKind::fatal_fault: return {"Failures", "fatal fault: " + span.name};
    case SpanKind::signal: return {"Failures", "signal " + span.name};
    default: return {"Failures", span.name};
  }
}

class Export {
 public:
  Export(const store::Database& database, std::FILE* stream)
      : database_(database),
        catalog_(database),
        trace_(stream),
        transfers_(profile::all_transfers(database)) {
    for (const StoredTransfer& transfer : transfers_) {
      last_ns_ = std::max(last_ns_, transfer.last_ns);
      profile::add_clamped(events_, transfer.faults + transfer.migrations);
    }
  }

  void write() {
    write_processes();
    write_spans();
    for (const auto& [process_id, changes] : managed_changes(database_))
      write_counter(process_id, "Managed bytes live", true, changes);
    write_launches();
    Progress progress("Reading events", events_);
    write_migrations(progress);
    write_faults(progress);
    trace_.flush();
  }

 private:
  void write_processes() {
    struct RecordedProcess {
      ProcessId id;
      int64_t pid = 0;
      std::optional<int64_t> rank;
      std::optional<std::string> command;
      CoverageState completeness{};
      UVMPROF_COLUMNS(id, pid, rank, command, completeness)
    };
    constexpr int64_t kPastRealPids = 1 << 22;
    constexpr const char* kSql = "SELECT * FROM processes JOIN recordings ON process_id = id";
    std::set<int64_t> pids;
    for (const RecordedProcess& row : store::rows<RecordedProcess>(database_, kSql)) {
      // Perfetto would join two processes with one pid, as after exec or from two machines.
      const bool is_usable = row.pid > 0 && row.pid < kPastRealPids && pids.insert(row.pid).second;
      const int64_t pid = is_usable ? row.pid : kPastRealPids + std::ssize(processes_);
      std::string name =
          (row.rank ? fmt::format("rank {}: ", *row.rank) : "") + row.command.value_or("unknown");
      if (row.completeness != CoverageState::complete)
        name += fmt::format(" (recording: {})", word(row.completeness));
      processes_[row.id] = trace_.process(pid, name);
    }
  }

  Lane& lane(ProcessId process_id, const std::string& name) {
    return lanes_.try_emplace({process_id, name}, Lane{processes_[process_id], name}).first->second;
  }

  void write_spans() {
    for (const Span& span : store::rows<Span>(database_, report_file("perfetto/spans.sql"))) {
      const auto [track, name] = track_and_name(span);
      const Arguments arguments{{ArgumentName::address, span.address},
                                {ArgumentName::iteration, span.iteration}};
      trace_.slice(lane(span.process_id, track), {trace_.name(name), clamped(span.start_ns), arguments},
                   span.end_ns);
    }
  }

  void write_counter(ProcessId process_id, std::string_view name, bool of_bytes, std::vector<Level> changes) {
    const Track track = trace_.counter(processes_[process_id], name, of_bytes);
    for (const Level& level : accumulated(std::move(changes)))
      trace_.count(track, level.time_ns, level.value);
  }

  std::pair<Lane*, std::string> lane_and_name(const profile::Launch& launch) {
    std::string track =
        launch.device_id ? fmt::format("GPU {} ", catalog_.device(launch.device_id).ordinal) : "";
    track += launch.stream_id ? fmt::format("stream {}", catalog_.stream(launch.stream_id).cuda_id)
                              : "unknown stream";
    return {&lane(launch.process_id, track),
            launch.name.empty() ? word(launch.kind) : kernel_label(launch.name.substr(0, kLongestName))};
  }

  // A flow leads from a launch to the first migration of each of its transfers, and has that transfer's id.
  void write_launches() {
    std::vector<const StoredTransfer*> moves;
    for (const StoredTransfer& transfer : transfers_) {
      if (transfer.launch_id && transfer.first_migration_id) moves.push_back(&transfer);
    }
    std::ranges::stable_sort(moves, {}, &StoredTransfer::launch_id);

    std::unordered_map<LaunchShapeId, std::pair<Lane*, std::string>> shapes;
    for (const profile::StoredLaunch& launch : profile::all_launches(database_)) {
      if (!shapes.contains(launch.shape_id))
        shapes[launch.shape_id] = lane_and_name(catalog_.launch(launch.id));
      const int64_t start_ns = clamped(launch.start_ns.value_or(launch.call_ns));
      std::vector<uint64_t> flows;
      for (auto move = std::ranges::lower_bound(moves, launch.id, {}, &StoredTransfer::launch_id);
           move != moves.end() && (*move)->launch_id == launch.id; ++move) {
        if ((*move)->first_ns < start_ns) continue;  // the arrow would point backwards
        flows.push_back(flow_ends_[(*move)->first_migration_id] = (*move)->id.value);
      }
      const auto& [stream, name] = shapes[launch.shape_id];
      const char* remark = launch.rejected ? " (rejected)"
                           : launch.end_ns ? ""
                                           : " (called; its time was not recorded)";
      const Arguments arguments{{ArgumentName::id, launch.id.value},
                                {ArgumentName::address, launch.address},
                                {ArgumentName::bytes, launch.bytes}};
      trace_.slice(*stream, {trace_.name(name + remark), start_ns, arguments, flows},
                   launch.end_ns.value_or(0));
    }
  }

  // The increase of a counter in each step of time, stamped with the step's last event.
  using Increases = std::map<int64_t, Level>;

  // Where the faults, or the migrations, of one transfer go. It is looked up at the first of them.
  struct Destination {
    Lane* lane = nullptr;
    Increases* counter = nullptr;
    const char* cause = nullptr;  // of the last event, which `name` ends with
    Name name = 0;
  };

  Destination find_destination(const StoredTransfer& transfer, TrackNames names, int64_t thread_id,
                               DeviceId device_id) {
    std::string track = thread_id != 0 ? fmt::format("Thread {} {}", thread_id, names.events) : names.events;
    if (device_id) track += fmt::format(" (GPU {})", catalog_.device(device_id).ordinal);
    return {&lane(transfer.process_id, track), &counters_[{transfer.process_id, names.counter}]};
  }

  Name event_name(AllocationId id, const char* cause) {
    const bool has_name = allocation_name_.bind(id).step();
    return trace_.name(has_name ? fmt::format("{}: {}", allocation_name_.view(0), cause) : cause);
  }

  // A fault is written as a migration of no bytes and no duration.
  void write_event(const StoredTransfer& transfer, Destination& to, const char* cause,
                   const profile::StoredMigration& event, int64_t increase) {
    if (std::exchange(to.cause, cause) != cause) to.name = event_name(transfer.allocation_id, cause);
    const Arguments arguments{{ArgumentName::address, event.address},
                              {ArgumentName::bytes, event.bytes},
                              {ArgumentName::allocation_id, transfer.allocation_id.value},
                              {ArgumentName::launch_id, transfer.launch_id.value}};
    const bool ends_flow = event.id == transfer.first_migration_id && flow_ends_.contains(event.id);
    trace_.slice(*to.lane, {to.name, event.start_ns, arguments, {}, ends_flow ? flow_ends_[event.id] : 0},
                 event.start_ns + event.duration_ns);
    Level& step = (*to.counter)[std::min(event.start_ns, last_ns_) / (last_ns_ / kCounterSteps + 1)];
    step = {std::max(step.time_ns, event.start_ns), clamped(step.value + increase)};
  }

  void write_counters(bool of_bytes) {
    for (const auto& [key, increases] : std::exchange(counters_, {})) {
      std::vector<Level> changes;
      for (const auto& [step, change] : increases) changes.push_back(change);
      write_counter(key.first, key.second, of_bytes, std::move(changes));
    }
  }

  void write_migrations(Progress& progress) {
    std::vector<Destination> destinations(transfers_.size());
    profile::for_each_migration(
        database_, transfers_, [&](size_t position, const profile::StoredMigration& move) {
          const StoredTransfer& transfer = transfers_[position];
          Destination& to = destinations[position];
          const DeviceId device_id = transfer.to_device_id ? transfer.to_device_id : transfer.from_device_id;
          if (to.lane == nullptr) to = find_destination(transfer, migration_names(transfer), 0, device_id);
          write_event(transfer, to, word(move.cause()), move, move.bytes);
          progress.update(++events_written_);
        });
    write_counters(true);
  }

  void write_faults(Progress& progress) {
    std::vector<Destination> destinations(transfers_.size());
    profile::for_each_fault(database_, transfers_, [&](size_t position, const profile::StoredFault& fault) {
      const StoredTransfer& transfer = transfers_[position];
      Destination& to = destinations[position];
      if (to.lane == nullptr)
        to = find_destination(transfer, fault_names(transfer), transfer.thread_id, transfer.device_id);
      write_event(transfer, to, "fault", {.start_ns = fault.time_ns, .address = fault.address}, 1);
      progress.update(++events_written_);
    });
    write_counters(false);
  }

  const store::Database& database_;
  profile::Catalog catalog_;
  // The catalog would keep every one of a million allocations.
  store::Statement allocation_name_ =
      database_.prepare("SELECT name FROM allocations WHERE id = ? AND name NOT NULL");
  TraceWriter trace_;
  profile::Transfers transfers_;
  int64_t last_ns_ = 0, events_ = 0, events_written_ = 0;
  std::map<ProcessId, Track> processes_;
  std::map<std::pair<ProcessId, std::string>, Lane> lanes_;
  std::map<std::pair<ProcessId, std::string_view>, Increases> counters_;
  std::unordered_map<MigrationId, uint64_t> flow_ends_;
};

}  // namespace

void write_perfetto(const store::Database& database, std::FILE* stream) { Export(database, stream).write(); }

}  // namespace uvmprof::report

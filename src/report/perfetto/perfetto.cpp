#include "report/perfetto/perfetto.hpp"

#include <set>
#include <unordered_map>

#include "base/readable.hpp"
#include "report/events/events.hpp"
#include "report/files.hpp"
#include "report/perfetto/trace_writer.hpp"

namespace uvmprof::report {
namespace {

using namespace perfetto;

using Arguments = std::initializer_list<std::pair<Argument, int64_t>>;

constexpr int64_t kCounterSteps = 4096;
constexpr std::array kKindNames{"CPU faults", "GPU faults", "Migrations to GPU", "Migrations to host",
                                "Migrations, other"};
constexpr std::array kCounterNames{"CPU faults so far", "GPU faults so far", "Bytes to GPU so far",
                                   "Bytes to host so far", "Other bytes migrated so far"};

// The increase of a counter in each step of time, stamped with the step's last event.
class Increases {
 public:
  void add(int64_t step, int64_t time_ns, int64_t amount) {
    if (step != step_ || current_ == nullptr) current_ = &steps_[step];
    step_ = step;
    *current_ = {std::max(current_->time_ns, time_ns), tamed(current_->value + amount)};
  }

  std::vector<Level> changes() const {
    std::vector<Level> changes;
    for (const auto& [step, change] : steps_) changes.push_back(change);
    return changes;
  }

 private:
  std::map<int64_t, Level> steps_;
  int64_t step_ = 0;
  Level* current_ = nullptr;
};

class Export {
 public:
  Export(const store::Database& database, std::FILE* stream) : database_(database), trace_(stream) {}

  void write() {
    write_processes();
    write_spans();
    for (auto& [process, changes] : managed_changes(database_))
      write_counter(process, "Managed bytes live", true, changes);
    const Events migrations(database_, Events::Table::migrations);
    write_launches(migrations);
    write_events(migrations);
    write_events(Events(database_, Events::Table::faults));
    trace_.flush();
  }

 private:
  void write_processes() {
    constexpr int64_t kPastRealPids = 1 << 22;
    std::set<int64_t> pids;
    for (store::Statement row = database_.prepare("SELECT id, pid, coalesce('rank ' || rank || ': ', '') || "
                                                  "coalesce(command, 'unknown'), completeness"
                                                  " FROM processes JOIN recordings ON process_id = id");
         row.step();) {
      // Perfetto would join two processes with one pid, as after exec or from two machines.
      const int64_t own = row.integer(1);
      const int64_t pid = own > 0 && own < kPastRealPids && pids.insert(own).second
                              ? own
                              : kPastRealPids + std::ssize(processes_);
      const std::string caveat =
          row.text(3) == "complete" ? "" : fmt::format(" (recording: {})", row.text(3));
      processes_[row.integer(0)] = trace_.process(pid, row.text(2) + caveat);
    }
  }

  Lane& lane(int64_t process, const std::string& name) {
    return lanes_.try_emplace({process, name}, Lane{processes_[process], name}).first->second;
  }

  void write_spans() {
    for (store::Statement row = database_.prepare(report_file("perfetto/spans.sql")); row.step();) {
      const Arguments arguments{{Argument::address, row.integer(5)}, {Argument::iteration, row.integer(6)}};
      trace_.slice(lane(row.integer(0), row.text(1)),
                   {trace_.name(row.text(2)), tamed(row.integer(3)), arguments}, row.integer(4));
    }
  }

  void write_counter(int64_t process, std::string_view name, bool of_bytes, std::vector<Level>& changes) {
    const Track track = trace_.counter(processes_[process], name, of_bytes);
    accumulate(changes);
    for (const Level& level : changes) trace_.count(track, level.time_ns, level.value);
  }

  // A flow leads from a launch to the first migration of each of its groups, and has that group's id.
  void write_launches(const Events& migrations) {
    std::vector<const EventGroup*> caused;
    for (const EventGroup& group : migrations.groups()) {
      if (group.launch != 0 && group.first_event != 0) caused.push_back(&group);
    }
    std::ranges::stable_sort(caused, {}, &EventGroup::launch);

    std::unordered_map<int64_t, std::pair<Lane*, std::string>> shapes;
    for (store::Statement row = database_.prepare(report_file("perfetto/shapes.sql")); row.step();) {
      shapes[row.integer(0)] = {&lane(row.integer(1), row.text(2)), short_name(row.text(3))};
    }
    std::vector<uint64_t> flows;
    for (store::Statement row = database_.prepare("SELECT id, shape_id, coalesce(start_ns, call_ns), end_ns, "
                                                  "address, bytes, rejected FROM _launches");
         row.step();) {
      const auto shape = shapes.find(row.integer(1));
      if (shape == shapes.end()) continue;
      const int64_t start_ns = tamed(row.integer(2));
      flows.clear();
      for (auto next = std::ranges::lower_bound(caused, row.integer(0), {}, &EventGroup::launch);
           next != caused.end() && (*next)->launch == row.integer(0); ++next) {
        const EventGroup* group = *next;
        if (group->first_ns < start_ns) continue;  // the arrow would point backwards
        flows.push_back(group->id);
        flow_ends_[group->first_event] = group->id;
      }
      const auto& [stream, name] = shape->second;
      const char* remark = row.integer(6) != 0 ? " (rejected)"
                           : row.is_null(3)    ? " (called; its time was not recorded)"
                                               : "";
      const Arguments arguments{{Argument::id, row.integer(0)},
                                {Argument::address, row.integer(4)},
                                {Argument::bytes, row.integer(5)}};
      trace_.slice(*stream, {trace_.name(name + remark), start_ns, arguments, flows}, row.integer(3));
    }
  }

  struct Destination {
    Lane* lane;
    Name name;
    Increases* counter;
  };

  void write_events(const Events& events) {
    std::map<std::pair<int64_t, EventKind>, Increases> counters;
    std::vector<Destination> destinations;
    store::Statement allocation =
        database_.prepare("SELECT name FROM allocations WHERE id = ?1 AND name IS NOT NULL");
    store::Statement device = database_.prepare("SELECT ordinal FROM _devices WHERE id = ?1");
    int64_t last_ns = 0;
    for (const EventGroup& group : events.groups()) {
      const bool fault = group.kind <= EventKind::gpu_fault;
      std::string track = kKindNames.at(static_cast<size_t>(group.kind));
      if (group.thread != 0) track = fmt::format("Thread {} {}", group.thread, track);
      if (device.bind(group.device).step()) track += fmt::format(" (GPU {})", device.integer(0));
      std::string name = fault ? "fault" : kCauseWords.at(static_cast<size_t>(group.cause));
      if (allocation.bind(group.allocation).step()) name = fmt::format("{}: {}", allocation.text(0), name);
      destinations.push_back(
          {&lane(group.process, track), trace_.name(name), &counters[{group.process, group.kind}]});
      last_ns = std::max(last_ns, group.last_ns);
    }

    const int64_t step_ns = last_ns / kCounterSteps + 1;
    events.for_each([&](const Event& event) {
      const EventGroup& group = events.groups()[event.group];
      const auto& [track, name, counter] = destinations[event.group];
      const bool fault = group.kind <= EventKind::gpu_fault;
      const Arguments arguments{{Argument::address, event.address},
                                {Argument::bytes, event.bytes},
                                {Argument::allocation_id, group.allocation},
                                {Argument::launch_id, group.launch}};
      const bool flows = !fault && event.id == group.first_event && flow_ends_.contains(event.id);
      trace_.slice(*track, {name, event.start_ns, arguments, {}, flows ? flow_ends_[event.id] : 0},
                   event.start_ns + event.duration_ns);
      counter->add(std::min(event.start_ns, last_ns) / step_ns, event.start_ns, fault ? 1 : event.bytes);
    });
    for (const auto& [owner, increases] : counters) {
      std::vector<Level> changes = increases.changes();
      write_counter(owner.first, kCounterNames.at(static_cast<size_t>(owner.second)),
                    owner.second > EventKind::gpu_fault, changes);
    }
  }

  const store::Database& database_;
  TraceWriter trace_;
  std::map<int64_t, Track> processes_;
  std::map<std::pair<int64_t, std::string>, Lane> lanes_;
  std::unordered_map<int64_t, uint64_t> flow_ends_;  // by migration
};

}  // namespace

void write_perfetto(const store::Database& database, std::FILE* stream) { Export(database, stream).write(); }

}  // namespace uvmprof::report

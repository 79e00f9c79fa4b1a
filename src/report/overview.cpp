#include "report/overview.hpp"

#include <cstring>
#include <utility>

#include "base/readable.hpp"
#include "base/text.hpp"
#include "report/files.hpp"
#include "store/trust.hpp"

namespace uvmprof::report {
namespace {

// The one row of summary/whole.sql.
class Whole {
 public:
  Whole(const store::Database& database, const store::Trust& trust)
      : row_(database.prepare(report_file("summary/whole.sql"))), lacks_processes_(trust.lacks_processes()) {
    row_.step();
  }

  std::optional<int64_t> figure(std::string_view name) const {
    return row_.optional_integer(row_.column(name));
  }
  int64_t operator[](std::string_view name) const { return figure(name).value_or(0); }
  const char* at_least() const { return (*this)["complete"] != 0 && !lacks_processes_ ? "" : "at least "; }

  bool lacks_processes() const { return lacks_processes_; }

  // A source that cannot prove a zero leaves a figure NULL too, although it does record that kind of event.
  bool records(std::string_view event_kind) const {
    return (*this)[fmt::format("records_{}", event_kind)] != 0;
  }
  const char* absence(std::string_view event_kind) const {
    return records(event_kind) ? "none seen" : "not recorded";
  }

 private:
  store::Statement row_;
  bool lacks_processes_;
};

Remark managed_use(const Whole& whole) {
  const int64_t processes = whole["processes"];
  if (processes == 0 && whole.lacks_processes()) return {"", "No process was recorded.", Style::warning};
  if (processes == 0) {
    return {"",
            "The program never initialised CUDA, so it made no managed allocation and nothing was recorded.",
            Style::warning};
  }
  const std::string subject = processes == 1 ? "This process" : fmt::format("These {} processes", processes);
  if (whole["allocations"] == 0) {
    if (whole["unknown_processes"] > 0 || whole.lacks_processes()) {
      return {"", "No managed allocation was seen, but the recording of allocations is not complete.",
              Style::warning};
    }
    // A bad access faults too.
    const bool paged = (whole["gpu_faults"] > 0 && whole["crashes"] == 0) || whole["migrated_bytes"] > 0;
    return {"", subject + " made no managed allocation" + (paged ? "; its paging is in other memory." : "."),
            Style::warning};
  }
  std::string text =
      fmt::format("{} made {}{}, {} in all.", subject, counted(whole["allocations"], "managed allocation"),
                  whole["has_blocks"] != 0 ? " and pool blocks" : "", bytes_text(whole["allocated_bytes"]));
  if (whole["unmanaged_processes"] > 0)
    text += fmt::format(" {} of them made none.", whole["unmanaged_processes"]);
  return {"", text, Style::bold};
}

Remark program(const store::Database& database) {
  constexpr size_t kLongestCommand = 60;
  store::Statement run = database.prepare(
      "SELECT command, duration_ns, exit_code, signal, (SELECT count(*) FROM runs),"
      " (SELECT group_concat(name, ', ') FROM (SELECT DISTINCT name FROM devices LIMIT 3)) FROM runs");
  if (!run.step()) return {"Program", "unknown"};
  std::string text = run.text(0);
  if (text.starts_with('/')) text.erase(0, text.rfind('/', text.find(' ')) + 1);
  text = text.empty() ? "unknown" : clipped(printable(text), kLongestCommand);
  if (run.integer(4) > 1)
    return {"Program", fmt::format("{}, and {}", text, counted(run.integer(4) - 1, "more run"))};
  if (!run.is_null(1)) text += " ran for " + duration_text(run.integer(1));
  if (!run.is_null(5)) text += " on " + run.text(5);
  if (const int64_t signal = run.integer(3); signal != 0) {
    text += fmt::format(" and was ended by signal {} ({})", signal, strsignal(static_cast<int>(signal)));
  } else if (!run.is_null(2)) {
    text += fmt::format(" and exited with {}", run.integer(2));
  }
  return {"Program", text, run.integer(3) != 0 ? Style::bad : Style::plain};
}

Remark recording(const store::Statement& row, int64_t all_processes) {
  const std::string state = row.text(row.column("completeness"));
  const std::string kinds = row.text(row.column("kinds"));
  std::string text = state == "not_recorded" ? "incomplete" : state;
  if (all_processes > 1) text += " for " + counted(row.integer(row.column("processes")), "process", "es");
  if (state == "complete") text += ", no event lost";
  if (state == "windowed") text += ", with no event lost inside the windows";
  if (state == "unknown" && !kinds.empty())
    text += fmt::format(", as losses cannot be ruled out for: {}", kinds);
  if (state == "lossy" && !kinds.empty()) {
    const int64_t lost = row.integer(row.column("lost_events"));
    text +=
        kinds == "launch times" && lost > 0
            ? fmt::format(" only in that {} went untimed", counted(lost, "launch", "es"))
            : fmt::format(", {} lost among: {}", lost > 0 ? counted(lost, "event") : "some events", kinds);
  }
  if (const int source = row.column("source"); !row.is_null(source))
    text += fmt::format(" (source: {})", row.text(source));
  const std::string unrecorded = row.text(row.column("unrecorded_kinds"));
  if (!unrecorded.empty()) text += ". Not recorded: " + unrecorded;
  const std::string note = row.text(row.column("note"));
  if (!note.empty() && (state != "complete" || row.text(row.column("source")) != "driver"))
    text += "\n" + note;
  return {"Recording", text, state == "complete" ? Style::good : Style::warning};
}

std::string paging_time(const Whole& whole) {
  const std::optional<int64_t> paging_ns = whole.figure("paging_ns");
  if (!paging_ns) return "time not recorded";
  const bool is_one = whole["processes"] == 1;
  const int64_t run_ns = whole["run_ns"];
  std::string text = whole.at_least() + duration_text(*paging_ns) + (is_one ? "" : " over all processes");
  if (*paging_ns > 0 && *paging_ns <= run_ns) {
    text += fmt::format(" ({} of {} {} since CUDA started)",
                        percent_text(static_cast<double>(*paging_ns) / static_cast<double>(run_ns)),
                        is_one ? "the" : "their", duration_text(run_ns));
  }
  return text;
}

Remark paging(const Whole& whole) {
  if (!whole.figure("paging_ns") && !whole.figure("gpu_faults") && !whole.figure("cpu_faults"))
    return {"Paging", whole.absence("gpu_fault")};
  const auto faults = [&](std::string_view event_kind, std::string_view noun, std::string_view suffix) {
    const std::optional<int64_t> count = whole.figure(fmt::format("{}s", event_kind));
    if (count) return counted(*count, noun, suffix);
    return fmt::format(fmt::runtime(whole.records(event_kind) ? "no {}{} seen" : "{}{} not recorded"), noun,
                       suffix);
  };
  const bool pages = whole["driver_processes"] == whole["processes"];
  const std::string gpu = pages                           ? faults("gpu_fault", "GPU page fault", "s")
                          : whole["driver_processes"] > 0 ? faults("gpu_fault", "GPU fault row", "s")
                                                          : faults("gpu_fault", "GPU fault batch", "es");
  return {"Paging",
          fmt::format("{}: {}, {}", paging_time(whole), gpu, faults("cpu_fault", "CPU fault", "s"))};
}

Remark migrated(const Whole& whole) {
  const std::optional<int64_t> bytes = whole.figure("migrated_bytes");
  if (!bytes) return {"Migrated", whole.absence("migration")};
  if (*bytes == 0) return {"Migrated", whole.lacks_processes() ? "none seen" : "nothing"};
  std::string text = whole.at_least() + bytes_text(*bytes);
  const char* separator = ": ";
  for (const auto& [part, words] :
       {std::pair{whole["to_device_bytes"], "to a GPU"},
        {whole["to_host_bytes"], "to the host"},
        {*bytes - whole["to_device_bytes"] - whole["to_host_bytes"], "between GPUs or host nodes"}}) {
    if (part > 0) text += fmt::format("{}{} {}", std::exchange(separator, ", "), bytes_text(part), words);
  }
  if (whole["prefetched_bytes"] > 0)
    text += fmt::format("; {} by prefetch calls", bytes_text(whole["prefetched_bytes"]));
  if (whole["evicted_bytes"] > 0) text += fmt::format("; {} by eviction", bytes_text(whole["evicted_bytes"]));
  return {"Migrated", text};
}

std::string windows_text(const store::Database& database) {
  constexpr int64_t kMostShown = 3;
  std::string text;
  for (store::Statement window = database.query("SELECT start_ns, end_ns FROM windows LIMIT ?", kMostShown);
       window.step();) {
    text += fmt::format("{}{} to {}", text.empty() ? "" : ", ", duration_text(window.integer(0)),
                        duration_text(window.integer(1)));
  }
  const int64_t rest = database.integer("SELECT count(*) FROM windows").value_or(0) - kMostShown;
  return rest > 0 ? fmt::format("{} and {} more", text, count_text(rest)) : text;
}

void add_doubts(const store::Database& database, const store::Trust& trust, std::vector<Remark>& remarks) {
  if (const std::string windows = windows_text(database); !windows.empty())
    remarks.push_back({"Windows", windows, Style::warning});
  std::string less_sure;
  for (const store::Doubt& doubt : trust.grouped()) {
    // The line on the recording has said that much.
    if (doubt.kind == "unproven_events" || doubt.kind == "lost_times") continue;
    if (doubt.effect == store::Effect::links) {
      less_sure +=
          fmt::format("{}{} ({})", less_sure.empty() ? "" : ", ", doubt.kind, count_text(doubt.count));
    } else {
      remarks.push_back(
          {doubt.kind == "size_cap" ? "Size cap" : "Doubt", doubt.with_remedy(), Style::warning});
    }
  }
  if (!less_sure.empty())
    remarks.push_back({"Links", "some are less sure; the view doubts explains " + less_sure});
}

}  // namespace

std::vector<Remark> overview(const store::Database& database) {
  const store::Trust trust(database);
  const Whole whole(database, trust);
  std::vector<Remark> remarks{managed_use(whole), program(database)};
  if (whole["processes"] == 0) {
    if (trust.find(store::Effect::analysis) != nullptr)
      remarks.front().text = "The events are in the profile, but have not been summed.";
    add_doubts(database, trust, remarks);
    return remarks;
  }
  for (store::Statement row = database.prepare(report_file("summary/recordings.sql")); row.step();) {
    remarks.push_back(recording(row, whole["processes"]));
  }
  add_doubts(database, trust, remarks);
  remarks.push_back(paging(whole));
  remarks.push_back(migrated(whole));
  return remarks;
}

}  // namespace uvmprof::report

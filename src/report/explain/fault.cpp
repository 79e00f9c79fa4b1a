#include <algorithm>

#include "base/readable.hpp"
#include "report/explain/story.hpp"
#include "store/phrases.hpp"

namespace uvmprof::report {
namespace {

using store::capitalized;
using store::NamedRow;

// Faults and migrations have no index, so searches stay within this many rows on either side.
constexpr int64_t kFaultWindow = 500'000;
constexpr int64_t kMigrationWindow = 100'000;

std::string deed_text(Story& story, const NamedRow& fault) {
  const std::string access = fault.text("access");
  const bool on_gpu = fault.text("processor") == "gpu";
  return fmt::format("{} {}", on_gpu ? device_text(story.catalog(), fault.integer("device_id")) : "the host",
                     access == "read"     ? "read"
                     : access == "write"  ? "wrote to"
                     : access == "atomic" ? "atomically updated"
                                          : "accessed");
}

std::string batch_line(const NamedRow& fault, bool is_sampled) {
  const std::optional<int64_t> service_ns = fault.maybe("service_ns");
  if (fault.text("processor") == "cpu") {
    const std::string thread =
        fault.integer("thread_id") != 0 ? fmt::format("Thread {}", fault.integer("thread_id")) : "The thread";
    return service_ns > 0 ? fmt::format("{} waited {} for the page.", thread, duration_text(*service_ns))
                          : "";
  }
  if (!fault.maybe("batch_ns")) return {};
  const std::string took = duration_text(fault.integer("batch_ns"));
  if (is_sampled)
    return fmt::format(
        "This row stands for a whole batch of faults, which took {}. The source gives one of its addresses.",
        took);
  return fmt::format(
      "The hardware reported it {}. The driver serviced it in batch {}, which held {} and took {}.",
      store::times_text(fault.integer("count")), fault.integer("batch_id"),
      counted(fault.integer("batch_faults"), "page"), took);
}

std::string allocation_line(Story& story, const NamedRow& fault) {
  const std::string link = fault.text("allocation_link");
  const int64_t id = fault.integer("allocation_id");
  if (link == "not_recorded") return "Allocations were not recorded.";
  if (link == "ambiguous")
    return "Ambiguous: several allocations lie on this page, and nothing tells them apart.";
  if (id == 0)
    return "None: no live allocation lay on this page. It can be ordinary host memory, or a bad pointer.";
  const int64_t offset =
      std::max<int64_t>(fault.integer("address") - story.catalog().allocation(id).address, 0);
  const char* how = link == "exact" ? "Exact: it was the only live allocation on the page."
                    : link == "inferred"
                        ? "Inferred: several lay on the page, and the evidence below chose this one."
                        : "Sampled: other faults of the batch may have been in other allocations.";
  return fmt::format("{}, at offset {}.\n{}", capitalized(story.allocation(id)), bytes_text(offset), how);
}

std::string launch_line(Story& story, const NamedRow& fault) {
  const std::string link = fault.text("launch_link");
  const int64_t id = fault.integer("launch_id");
  const bool on_gpu = fault.text("processor") == "gpu";
  if (link == "not_recorded") return "Launches were not recorded.";
  if (link == "ambiguous") return "Ambiguous: several launches fit, and the evidence does not decide.";
  if (id == 0)
    return on_gpu ? "None: no recorded launch can have been running."
                  : "None: no launch had taken this page from the host.";
  const std::string which = fmt::format("{}, on {}.\n", capitalized(story.launch(id)),
                                        stream_text(story.catalog(), fault.integer("stream_id")));
  if (!on_gpu) return which + fmt::format("It was the last to take this page from the host ({}).", link);
  return which + (link == "exact" ? "Exact: it was the only launch that could have been running."
                  : link == "inferred"
                      ? "Inferred: several could have been running, and the evidence below chose this one."
                      : "Sampled: other faults of the batch may have been other launches'.");
}

std::vector<std::string> host_lines(Story& story, const NamedRow& fault) {
  if (fault.text("processor") != "cpu") return {};
  const int64_t unsynchronized_id = fault.integer("unsynchronized_launch_id");
  return {fault.integer("site_id") != 0
              ? source_line(story.catalog(), "Accessed", fault.integer("site_id"), fault.integer("stack_id"))
              : "The line is not known.",
          fault.text("line_link") == "approximate"
              ? "Approximate: the access was inside a library, and this is the thread's nearest known line."
              : "",
          unsynchronized_id != 0
              ? fmt::format("The host had not yet waited for {}.", story.launch(unsynchronized_id))
              : ""};
}

std::string reason_text(const std::string& evidence) {
  constexpr std::pair<std::string_view, const char*> kReasons[] = {
      {"points_into", "an argument points into the allocation"},
      {"range_covers", "its range covers the page"},
      {"arguments_unknown", "its arguments could not be read"},
      {"may_reach_indirectly", "it may reach memory that its arguments do not name"},
      {"touched_when_alone", "it faulted there when it ran alone"},
      {"took_page", "it may have taken the page from the host"},
      {"no_pointer", "no argument points into the allocation"},
      {"unused_pointer", "it is given the allocation, but has been seen to leave it alone"},
      {"farther_pointer", "another launch's pointer is nearer"},
      {"untouched_when_alone", "it did not touch the page when it ran alone"},
      {"not_running", "it was not running when the fault was raised"},
      {"only_candidate", ""}};
  for (const auto& [word, reason] : kReasons) {
    if (evidence == word) return reason;
  }
  return evidence;
}

std::vector<std::string> candidate_lines(Story& story, int64_t candidate_set_id) {
  int64_t pairs = 0;
  const auto describe = [&](const NamedRow& row) {
    pairs = row.integer("pairs");
    std::vector<std::string> parts;
    if (const int64_t id = row.integer("launch_id")) parts.push_back(story.launch(id));
    if (const int64_t id = row.integer("allocation_id")) parts.push_back(story.allocation(id));
    const std::string reason = reason_text(row.text("evidence"));
    return fmt::format("{}: {}{}.", row.integer("excluded") != 0 ? "Ruled out" : "Fits",
                       parts.size() == 2 ? parts[0] + ", on " + parts[1] : store::listed(parts),
                       reason.empty() ? "" : "; " + reason);
  };
  std::vector<std::string> lines = story.lines("candidates.sql", describe, candidate_set_id);
  if (pairs > std::ssize(lines))
    lines.push_back(fmt::format("And {} more.", count_text(pairs - std::ssize(lines))));
  return lines;
}

// A process's migrations are numbered in about the order of their times, so bisection finds the
// neighbourhood.
int64_t migration_near(const store::Database& database, int64_t process_id, int64_t time_ns) {
  store::Statement next = database.prepare(
      "SELECT m.id, m.start_ns FROM _migrations m CROSS JOIN _migration_groups g ON g.id = m.group_id "
      "WHERE m.id BETWEEN ?1 AND ?2 AND g.process_id = ?3 ORDER BY m.id LIMIT 1");
  int64_t low = 0;
  int64_t high = database.integer("SELECT max(id) FROM _migrations").value_or(0);
  if (database.integer("SELECT count(*) FROM _processes") > 1) {
    store::Statement ids = database.query(
        "SELECT min(first_migration_id), max(last_migration_id) FROM _migration_groups WHERE process_id = ?",
        process_id);
    ids.step();
    low = ids.integer(0);
    high = ids.integer(1);
  }
  while (high - low > kMigrationWindow / 2) {
    const int64_t middle = low + (high - low) / 2;
    const bool is_earlier = next.bind(middle, high, process_id).step() && next.integer(1) < time_ns;
    (is_earlier ? low : high) = is_earlier ? next.integer(0) : middle;
  }
  return high;
}

std::vector<std::string> moved_lines(Story& story, const NamedRow& fault) {
  if (story.coverage(fault.integer("process_id"), "migration") == "not_recorded")
    return {"Migrations were not recorded."};
  const int64_t near =
      migration_near(story.catalog().database(), fault.integer("process_id"), fault.integer("time_ns"));
  const auto describe = [&](const NamedRow& row) {
    return fmt::format("{} {}: {}.", bytes_text(row.integer("bytes")),
                       destination_text(story.catalog(), row.integer("to_device_id")),
                       row.text("cause") == "speculation" ? "neighbours that the driver expected to be needed"
                       : row.text("cause") == "eviction"  ? "evicted to make room"
                                                          : "what faulted");
  };
  std::vector<std::string> lines = story.lines("fault_migrations.sql", describe, fault.integer("id"),
                                               near - kMigrationWindow, near + kMigrationWindow);
  if (!lines.empty()) return lines;
  return {fault.integer("first_touch") != 0
              ? "Nothing: this was the page's first touch, so it was made where it was needed."
              : "No migration is put down to this fault. One nearby may have brought the page."};
}

std::vector<std::string> page_lines(Story& story, int64_t id) {
  const auto describe = [&](const NamedRow& row) {
    const int64_t launch_id = row.integer("launch_id");
    const std::string who = row.text("processor") == "cpu"
                                ? " at " + place_text(story.catalog(), row.integer("site_id"))
                            : launch_id != 0 ? " in " + story.launch(launch_id)
                                             : "";
    return fmt::format("{}: {} it{} ({}).", moment_text(row.integer("time_ns")), deed_text(story, row), who,
                       row.integer("id") == id ? "this fault" : fmt::format("fault {}", row.integer("id")));
  };
  std::vector<std::string> lines = story.lines("same_page.sql", describe, id, kFaultWindow);
  const bool saw_all = story.catalog().database().integer("SELECT max(id) FROM _faults") <= kFaultWindow;
  if (lines.size() == 1) lines = {"No other fault was on it."};
  if (!saw_all)
    lines.push_back(
        fmt::format("Only the {} faults on either side were searched.", count_text(kFaultWindow)));
  return lines;
}

}  // namespace

void explain_fault(const store::Database& database, int64_t id, std::FILE* stream) {
  Story story(database, "fault", "faults", id, stream);
  store::for_each_row(story.query("fault.sql", id), [&](const NamedRow& fault) {
    story.title(fmt::format("Fault {}: {} page {} at {} in {}, and had to wait for the driver to provide it.",
                            id, deed_text(story, fault), address_text(fault.integer("address")),
                            moment_text(fault.integer("time_ns")),
                            process_text(story.catalog().process(fault.integer("process_id")))));
    story.topic("Wait",
                {batch_line(fault, story.catalog().process(fault.integer("process_id")).source != "driver")});
    story.topic("Line", host_lines(story, fault));
    story.topic("Allocation", {allocation_line(story, fault)});
    story.topic("Launch", {launch_line(story, fault)});
    story.topic("Evidence", candidate_lines(story, fault.integer("candidate_set_id")));
    story.topic("Moved", moved_lines(story, fault));
    story.topic("This page", page_lines(story, id));
    story.print_mentions(fault.integer("allocation_id"), 0);
  });
}

}  // namespace uvmprof::report

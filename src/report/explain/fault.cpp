#include "profile/clamped.hpp"
#include "profile/lookups.hpp"
#include "report/explain/explanation.hpp"

namespace uvmprof::report {
namespace {

using namespace wording;
using profile::Catalog;
using record::Access;
using record::MigrationCause;

// Faults and migrations have no index, so searches stay within this many rows on either side.
constexpr int64_t kFaultsSearched = 500'000;
constexpr int64_t kMigrationsSearched = 100'000;

struct LinkedFault {
  FaultId id;
  ProcessId process_id;
  Processor processor{};
  DeviceId device_id;
  Access access{};
  int64_t time_ns = 0, address = 0, count = 0, service_ns = 0, thread_id = 0;
  BatchId batch_id;
  AllocationId allocation_id;
  LaunchId launch_id, unsynchronized_launch_id;
  Link allocation_link{}, launch_link{};
  StreamId stream_id;
  std::string kernel;
  SiteId site_id, launch_site_id;
  StackId stack_id;
  LineLink line_link{};
  bool first_touch = false;
  UVMPROF_COLUMNS(id, process_id, processor, device_id, access, time_ns, address, count, service_ns,
                  thread_id, batch_id, allocation_id, launch_id, unsynchronized_launch_id, allocation_link,
                  launch_link, stream_id, kernel, site_id, launch_site_id, stack_id, line_link, first_touch)

  bool on_gpu() const { return processor == Processor::gpu; }
};

std::string access_text(Catalog& catalog, const LinkedFault& fault) {
  return fmt::format("{} {}", fault.on_gpu() ? device_text(catalog, fault.device_id) : "the host",
                     fault.access == Access::read     ? "read"
                     : fault.access == Access::write  ? "wrote to"
                     : fault.access == Access::atomic ? "atomically updated"
                                                      : "accessed");
}

std::string wait_line(Catalog& catalog, const LinkedFault& fault) {
  if (!fault.on_gpu()) {
    if (fault.service_ns <= 0) return {};
    const std::string thread =
        fault.thread_id != 0 ? fmt::format("Thread {}", fault.thread_id) : "The thread";
    return fmt::format("{} waited {} for the page.", thread, duration_text(fault.service_ns));
  }
  const auto of_batch = [&](std::string_view figure) {
    return catalog.database().integer(fmt::format("SELECT {} FROM batches WHERE id = ?", figure),
                                      fault.batch_id);
  };
  const std::optional<int64_t> batch_ns = of_batch("end_ns - start_ns");
  if (!batch_ns) return {};
  if (catalog.process(fault.process_id).source != record::Source::driver) {
    return fmt::format(
        "This row stands for a whole batch of faults, which took {}. The source gives one of its addresses.",
        duration_text(*batch_ns));
  }
  return fmt::format(
      "The hardware reported it {}. The driver serviced it in batch {}, which held {} and took {}.",
      times_text(fault.count), fault.batch_id, counted(of_batch("faults").value_or(0), "page"),
      duration_text(*batch_ns));
}

std::string allocation_line(Catalog& catalog, const LinkedFault& fault) {
  const Link link = fault.allocation_link;
  if (link == Link::not_recorded) return "Allocations were not recorded.";
  if (link == Link::ambiguous)
    return "Ambiguous: several allocations lie on this page, and nothing tells them apart.";
  if (!fault.allocation_id)
    return "None: no live allocation lay on this page. It can be ordinary host memory, or a bad pointer.";
  const int64_t offset =
      std::max<int64_t>(fault.address - catalog.allocation(fault.allocation_id).address, 0);
  const char* how = link == Link::exact ? "Exact: it was the only live allocation on the page."
                    : link == Link::inferred
                        ? "Inferred: several lay on the page, and the evidence below chose this one."
                        : "Sampled: other faults of the batch may have been in other allocations.";
  return fmt::format("{}, at offset {}.\n{}", capitalized(numbered(catalog, fault.allocation_id)),
                     bytes_text(offset), how);
}

std::string launch_line(Catalog& catalog, const LinkedFault& fault) {
  const Link link = fault.launch_link;
  if (link == Link::not_recorded) return "Launches were not recorded.";
  if (link == Link::ambiguous) {
    const profile::Launch shared{
        .kind = record::LaunchKind::kernel, .name = fault.kernel, .site_id = fault.launch_site_id};
    return "Ambiguous: several launches fit, and the evidence does not decide." +
           (fault.kernel.empty() ? "" : " All are of " + wording::launch_text(catalog, shared) + ".");
  }
  if (!fault.launch_id)
    return fault.on_gpu() ? "None: no recorded launch can have been running."
                          : "None: no launch had taken this page from the host.";
  const std::string which = fmt::format("{}, on {}.\n", capitalized(numbered(catalog, fault.launch_id)),
                                        stream_text(catalog, fault.stream_id));
  if (!fault.on_gpu())
    return which + fmt::format("It was the last to take this page from the host ({}).", word(link));
  return which + (link == Link::exact ? "Exact: it was the only launch that could have been running."
                  : link == Link::inferred
                      ? "Inferred: several could have been running, and the evidence below chose this one."
                      : "Sampled: other faults of the batch may have been other launches'.");
}

Lines host_lines(Catalog& catalog, const LinkedFault& fault) {
  if (fault.on_gpu()) return {};
  Lines lines{fault.site_id ? source_line(catalog, "Accessed", fault.site_id, fault.stack_id)
                            : "The line is not known."};
  if (fault.line_link == LineLink::approximate)
    lines.emplace_back(
        "Approximate: the access was inside a library, and this is the thread's nearest known line.");
  if (fault.unsynchronized_launch_id)
    lines.push_back("The host had not yet waited for " + numbered(catalog, fault.unsynchronized_launch_id) +
                    ".");
  return lines;
}

const char* reason_text(LinkEvidence evidence) {
  using enum LinkEvidence;
  switch (evidence) {
    case only_candidate: break;
    case points_into: return "; an argument points into the allocation";
    case range_covers: return "; its range covers the page";
    case arguments_unknown: return "; its arguments could not be read";
    case may_reach_indirectly: return "; it may reach memory that its arguments do not name";
    case touched_when_alone: return "; it faulted there when it ran alone";
    case took_page: return "; it may have taken the page from the host";
    case no_pointer: return "; no argument points into the allocation";
    case unused_pointer: return "; it is given the allocation, but has been seen to leave it alone";
    case farther_pointer: return "; another launch's pointer is nearer";
    case untouched_when_alone: return "; it did not touch the page when it ran alone";
    case not_running: return "; it was not running when the fault was raised";
    case not_waiting: return "; it was not running while the page was waited for";
  }
  return "";
}

// What the links were chosen from, those that remain first.
Lines candidate_lines(Catalog& catalog, FaultId id) {
  constexpr size_t kMostShown = 12;
  struct CandidatePair {
    AllocationId allocation_id;
    LaunchId launch_id;
    bool excluded = false;
    LinkEvidence evidence{};
    UVMPROF_COLUMNS(allocation_id, launch_id, excluded, evidence)
  };
  constexpr const char* kSql =
      "SELECT * FROM transfer_candidates WHERE transfer_id = ? ORDER BY excluded, launch_id, allocation_id";
  const store::Database& database = catalog.database();
  const auto pairs = store::rows<CandidatePair>(database, kSql, profile::transfer_of(database, id)).all();
  Lines lines;
  for (const CandidatePair& pair : std::span(pairs).first(std::min(pairs.size(), kMostShown))) {
    std::string who = pair.launch_id ? numbered(catalog, pair.launch_id) : "";
    if (pair.allocation_id) who += (pair.launch_id ? ", on " : "") + numbered(catalog, pair.allocation_id);
    lines.push_back(
        fmt::format("{}: {}{}.", pair.excluded ? "Ruled out" : "Fits", who, reason_text(pair.evidence)));
  }
  if (pairs.size() > kMostShown)
    lines.push_back(fmt::format("And {} more.", count_text(std::ssize(pairs) - std::ssize(lines))));
  return lines;
}

// A process's migrations are numbered in about the order of time, so bisection finds those near the fault.
int64_t migration_near(const store::Database& database, const LinkedFault& fault) {
  struct Start {
    int64_t id = 0, start_ns = 0;
    UVMPROF_COLUMNS(id, start_ns)
  };
  store::Query<Start> starts(
      database,
      "SELECT id, start_ns FROM migrations WHERE id BETWEEN ? AND ? AND process_id = ? ORDER BY id");
  profile::MigrationIds ids = profile::migration_ids(database, fault.process_id);
  auto& [low, high] = profile::clamp_numbers(ids);
  while (high - low > kMigrationsSearched / 2) {
    const int64_t middle = low + (high - low) / 2;
    const Start* next = starts.bind(middle, high, fault.process_id).next();
    const bool is_earlier = next != nullptr && next->start_ns < fault.time_ns;
    (is_earlier ? low : high) = is_earlier ? next->id : middle;
  }
  return high;
}

Lines moved_lines(Catalog& catalog, const LinkedFault& fault) {
  if (catalog.coverage(fault.process_id, record::EventKind::migration) == CoverageState::not_recorded)
    return {"Migrations were not recorded."};
  struct Moved {
    MigrationCause cause{};
    DeviceId to_device_id;
    int64_t bytes = 0;
    UVMPROF_COLUMNS(cause, to_device_id, bytes)
  };
  constexpr const char* kSql = R"(
      SELECT cause, to_device_id, sum(bytes) AS bytes FROM migrations
      WHERE fault_id = ?1 AND id BETWEEN ?2 - ?3 AND ?2 + ?3 GROUP BY 1, 2)";
  const int64_t near = migration_near(catalog.database(), fault);
  Lines lines;
  for (const Moved& row : store::rows<Moved>(catalog.database(), kSql, fault.id, near, kMigrationsSearched)) {
    const char* why = row.cause == MigrationCause::speculation
                          ? "neighbours that the driver expected to be needed"
                      : row.cause == MigrationCause::eviction ? "evicted to make room"
                                                              : "what faulted";
    lines.push_back(
        fmt::format("{} {}: {}.", bytes_text(row.bytes), destination_text(catalog, row.to_device_id), why));
  }
  if (!lines.empty()) return lines;
  return {fault.first_touch
              ? "Nothing: this was the page's first touch, so it was made where it was needed."
              : "No migration is put down to this fault. One nearby may have brought the page."};
}

Lines page_lines(Catalog& catalog, const LinkedFault& fault) {
  Lines lines;
  for (const LinkedFault& other :
       store::rows<LinkedFault>(catalog.database(), report_file("explain/same_page.sql"), fault.id,
                                kFaultsSearched, fault.address, fault.process_id)) {
    const std::string who = !other.on_gpu()   ? " at " + place_text(catalog, other.site_id)
                            : other.launch_id ? " in " + numbered(catalog, other.launch_id)
                                              : "";
    lines.push_back(fmt::format("{}: {} it{} ({}).", moment_text(other.time_ns), access_text(catalog, other),
                                who,
                                other.id == fault.id ? "this fault" : fmt::format("fault {}", other.id)));
  }
  if (lines.size() == 1) lines = {"No other fault was on it."};
  if (last_id(catalog.database(), "faults") > kFaultsSearched)
    lines.push_back(
        fmt::format("Only the {} faults on either side were searched.", count_text(kFaultsSearched)));
  return lines;
}

}  // namespace

void explain_fault(const store::Database& database, FaultId id, std::FILE* stream) {
  require_row(database, "fault", "faults", id.value);
  Catalog catalog(database);
  const Terminal terminal(stream);
  const LinkedFault fault =
      store::rows<LinkedFault>(database, "SELECT * FROM faults WHERE id = ?", id.value).first().value();
  terminal.paragraph(
      fmt::format("Fault {}: {} page {} at {} in {}, and had to wait for the driver to provide it.", id,
                  access_text(catalog, fault), address_text(fault.address), moment_text(fault.time_ns),
                  process_text(catalog.process(fault.process_id))),
      Style::bold);
  print_topic(terminal, "Wait", {wait_line(catalog, fault)});
  print_topic(terminal, "Line", host_lines(catalog, fault));
  print_topic(terminal, "Allocation", {allocation_line(catalog, fault)});
  print_topic(terminal, "Launch", {launch_line(catalog, fault)});
  print_topic(terminal, "Evidence", candidate_lines(catalog, id));
  print_topic(terminal, "Moved", moved_lines(catalog, fault));
  print_topic(terminal, "This page", page_lines(catalog, fault));
  print_topic(terminal, "See also", mention_lines(database, fault.allocation_id, {}));
}

}  // namespace uvmprof::report

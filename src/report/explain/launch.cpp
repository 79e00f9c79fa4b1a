#include <map>

#include "profile/events.hpp"
#include "report/explain/explanation.hpp"

namespace uvmprof::report {
namespace {

using namespace wording;
using profile::add_clamped;
using profile::Catalog;

constexpr size_t kMostArguments = 16;
constexpr size_t kMostFaultLines = 20;
constexpr size_t kMostMoveLines = 12;

std::string call_line(Catalog& catalog, const profile::Launch& launch) {
  const std::string what =
      launch.is_kernel() ? geometry_text(launch)
      : launch.bytes > 0 ? fmt::format("{} at {}", bytes_text(launch.bytes), address_text(launch.address))
                         : "";
  return fmt::format("Called at {} on {} of {}{}.", moment_text(launch.call_ns),
                     stream_text(catalog, launch.stream_id), device_text(catalog, launch.device_id),
                     what.empty() ? "" : ": " + what);
}

std::string outcome_line(const profile::Launch& launch) {
  if (launch.rejected) return "The call was rejected, so nothing ran.";
  if (launch.start_ns && launch.end_ns) {
    return fmt::format("It began at {} and took {}.", moment_text(*launch.start_ns),
                       duration_text(*launch.end_ns - *launch.start_ns));
  }
  if (!launch.done_ns) return "Nothing shows that it finished.";
  return fmt::format("It was not timed, but had finished by {}.", moment_text(*launch.done_ns));
}

std::string service_line(const store::Database& database, const profile::Launch& launch) {
  const int64_t service_ns =
      database.integer("SELECT fault_service_ns FROM launches WHERE id = ?", launch.id).value_or(0);
  if (service_ns <= 0) return {};
  const std::string text = fmt::format("The driver spent {} servicing its faults", duration_text(service_ns));
  const int64_t duration_ns = launch.start_ns && launch.end_ns ? *launch.end_ns - *launch.start_ns : 0;
  if (duration_ns <= 0) return text + ".";
  const double share = std::min(static_cast<double>(service_ns) / static_cast<double>(duration_ns), 1.0);
  return fmt::format("{}, {} of that time.", text, percent_text(share));
}

std::string target_text(Catalog& catalog, const profile::Argument& argument) {
  if (!argument.allocation_id)
    return argument.address == 0 ? "is 0" : "is " + address_text(argument.address) + ", in no allocation";
  const profile::Allocation& allocation = catalog.allocation(argument.allocation_id);
  const int64_t offset = argument.address - allocation.address;
  return fmt::format("points {} {}{}", offset == 0 ? "at" : bytes_text(offset) + " into",
                     numbered(catalog, allocation.id),
                     argument.dangling ? ", which had been " + ending_text(allocation) : "");
}

Lines argument_lines(Catalog& catalog, const profile::Launch& launch) {
  if (!launch.is_kernel()) return {};
  const std::span arguments = catalog.arguments(launch.id);
  if (arguments.empty())
    return {launch.arguments_known ? "None points into an allocation." : "They were not recorded."};
  Lines lines;
  for (const profile::Argument& argument : arguments.first(std::min(arguments.size(), kMostArguments)))
    lines.push_back(fmt::format("The {} {}.", argument_text(argument), target_text(catalog, argument)));
  if (arguments.size() > kMostArguments) lines.emplace_back("More are in the view launch_arguments.");
  return lines;
}

// A launch's transfers, summed for each line that is shown. `amount` is faults or bytes.
struct LaunchPaging {
  struct Sum {
    int64_t amount = 0, first_touches = 0, inferred = 0, speculated_bytes = 0;
  };
  std::map<std::pair<AllocationId, bool>, Sum> own_faults;        // and whether they were sampled
  std::map<std::pair<AllocationId, SiteId>, Sum> host_faults;     // on pages that the launch had taken
  std::map<std::tuple<AllocationId, DeviceId, bool>, Sum> moves;  // and whether by eviction
  int64_t ambiguous_faults = 0;

  void add(const profile::StoredTransfer& transfer) {
    const AllocationId id = transfer.allocation_id;
    if (!transfer.launch_id) {
      if (transfer.initiator == Initiator::gpu_fault && transfer.launch_link == Link::ambiguous)
        add_clamped(ambiguous_faults, transfer.faults);
    } else if (transfer.initiator == Initiator::cpu_fault) {
      add_clamped(host_faults[{id, transfer.site_id}].amount, transfer.faults);
    } else {
      Sum& faults = own_faults[{id, transfer.allocation_link == Link::sampled}];
      add_clamped(faults.amount, transfer.faults);
      if (transfer.first_touch) add_clamped(faults.first_touches, transfer.faults);
      if (transfer.launch_link == Link::inferred) add_clamped(faults.inferred, transfer.faults);
      Sum& moved = moves[{id, transfer.to_device_id, transfer.initiator == Initiator::eviction}];
      add_clamped(moved.amount, transfer.bytes);
      add_clamped(moved.speculated_bytes, transfer.speculated_bytes);
    }
  }
};

template <typename Key>
auto largest(const std::map<Key, LaunchPaging::Sum>& sums, size_t most) {
  std::vector<std::pair<Key, LaunchPaging::Sum>> rows(sums.begin(), sums.end());
  std::erase_if(rows, [](const auto& row) { return row.second.amount == 0; });
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second.amount; });
  rows.resize(std::min(rows.size(), most));
  return rows;
}

std::string where_text(Catalog& catalog, AllocationId id, const char* otherwise = "no single allocation") {
  return id ? numbered(catalog, id) : otherwise;
}

Lines fault_lines(Catalog& catalog, const profile::Launch& launch, const LaunchPaging& paging) {
  Lines lines;
  for (const auto& [key, sum] : largest(paging.own_faults, kMostFaultLines)) {
    const auto [id, is_sampled] = key;
    if (is_sampled) {
      lines.push_back(counted(sum.amount, "batch", "es") +
                      " of faults. The source does not say which allocations a batch served.");
      continue;
    }
    lines.push_back(fmt::format("{} on {}.", counted(sum.amount, "page fault"), where_text(catalog, id)));
    if (sum.first_touches > 0)
      lines.back() += fmt::format(" First touches, which move nothing: {}.", count_text(sum.first_touches));
    if (sum.inferred > 0)
      lines.back() += fmt::format(" Inferred while other launches ran too: {}.", count_text(sum.inferred));
  }
  if (paging.ambiguous_faults > 0)
    lines.push_back(counted(paging.ambiguous_faults, "fault") + " could be its own or another launch's.");
  if (!lines.empty() || !launch.is_kernel()) return lines;
  switch (catalog.coverage(launch.process_id, record::EventKind::gpu_fault)) {
    case CoverageState::complete: return {"None."};
    case CoverageState::not_recorded: return {"They were not recorded."};
    default: return {"None was seen, but some may be missing."};
  }
}

Lines move_lines(Catalog& catalog, const LaunchPaging& paging) {
  Lines lines;
  for (const auto& [key, sum] : largest(paging.moves, kMostMoveLines)) {
    const auto [id, to_device_id, is_eviction] = key;
    const std::string unasked =
        "; the driver brought " + bytes_text(sum.speculated_bytes) + " of that unasked";
    lines.push_back(fmt::format("{} of {}, {}{}{}.", bytes_text(sum.amount),
                                where_text(catalog, id, "space between allocations"),
                                is_eviction ? "evicted " : "", destination_text(catalog, to_device_id),
                                sum.speculated_bytes > 0 ? unasked : ""));
  }
  return lines;
}

Lines afterwards_lines(Catalog& catalog, const LaunchPaging& paging) {
  Lines lines;
  for (const auto& [key, sum] : largest(paging.host_faults, kMostFaultLines)) {
    const auto [id, site_id] = key;
    lines.push_back(fmt::format("The host at {} took back pages of {}, in {}.",
                                host_code_text(catalog, site_id), where_text(catalog, id),
                                counted(sum.amount, "fault")));
  }
  return lines;
}

}  // namespace

void explain_launch(const store::Database& database, LaunchId id, std::FILE* stream) {
  require_row(database, "launch", "launches", id.value);
  Catalog catalog(database);
  const Terminal terminal(stream);
  const profile::Launch& launch = catalog.launch(id);
  terminal.paragraph(fmt::format("Launch {}: {} in {}.", id, launch_name(catalog, id),
                                 process_text(catalog.process(launch.process_id))),
                     Style::bold);
  print_topic(terminal, "Call",
              {source_line(catalog, "Launched", launch.site_id), call_line(catalog, launch)});
  print_topic(terminal, "Stack", stack_lines(database, "launches", id.value));
  print_topic(terminal, "Time", {outcome_line(launch), service_line(database, launch)});
  print_topic(terminal, "Arguments", argument_lines(catalog, launch));
  if (!launch.rejected) {
    LaunchPaging paging;
    for (const profile::StoredTransfer& transfer : profile::transfers_of(database, id)) paging.add(transfer);
    print_topic(terminal, "Faults", fault_lines(catalog, launch, paging));
    print_topic(terminal, "Moved", move_lines(catalog, paging));
    print_topic(terminal, "Afterwards", afterwards_lines(catalog, paging));
  }
  print_topic(terminal, "See also", mention_lines(database, {}, id));
}

}  // namespace uvmprof::report

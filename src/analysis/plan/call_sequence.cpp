#include "analysis/plan/call_sequence.hpp"

#include <algorithm>
#include <utility>

#include "analysis/files.hpp"
#include "base/readable.hpp"
#include "profile/calls.hpp"
#include "profile/rows/program.hpp"

namespace uvmprof::analysis {

using record::SiteKind;

namespace {

struct AllocationCall {
  AllocationId id;
  int64_t alloc_ns;
  MaybeNumber free_ns;
  StackId stack_id;
  SiteId site_id;
  UVMPROF_COLUMNS(id, alloc_ns, free_ns, stack_id, site_id)
};

bool mentions_launch(std::string_view code) {
  return code.find("<<<") != std::string_view::npos || code.find("Launch") != std::string_view::npos;
}

}  // namespace

CallSequence::CallSequence(profile::Catalog& catalog, ProcessId process_id) : catalog_(catalog) {
  read_launches(process_id);
  std::map<SiteId, int64_t> free_ns;  // of each line's latest
  const std::string_view sql = analysis_file("plan/managed_allocations.sql");
  for (const AllocationCall& row : store::rows<AllocationCall>(catalog.database(), sql, process_id)) {
    Call& call = allocations[row.id] = {.time_ns = row.alloc_ns,
                                        .line = {row.site_id, ++allocations_on_line[row.site_id]}};
    number(call, SiteKind::allocation, row.stack_id);
    if (std::exchange(free_ns[row.site_id], row.free_ns.value_or(INT64_MAX)) > row.alloc_ns)
      lines_with_siblings.insert(row.site_id);
  }
  read_waits(process_id);
}

void CallSequence::read_launches(ProcessId process_id) {
  int64_t last_thread = 0;
  std::set<std::pair<StackId, NameId>> in_statement;
  for (const profile::LaunchCall& row : profile::launch_calls(catalog_.database(), process_id)) {
    Call call{.launch_id = row.id,
              .time_ns = row.call_ns,
              .stream_id = row.stream_id,
              .line = {row.site_id},
              .is_graph = row.is_graph};
    const bool is_same_thread =
        std::exchange(last_thread, row.thread_id) == row.thread_id && !launches.empty();
    has_one_order &= is_same_thread || launches.empty();
    if (call.is_graph && is_same_thread && launches.back().time_ns == call.time_ns) {
      graph_node_calls_[row.id] = std::ssize(launches);
      continue;
    }
    // A node's stack is that of its capture.
    number(call, SiteKind::launch, call.is_graph ? StackId() : row.stack_id);

    // One call of a library can launch several kernels. The next call begins where one of them comes again.
    const std::pair kernel(row.stack_id, row.name_id);
    const bool goes_on = is_same_thread && launches.back().place == call.place &&
                         launches.back().line.site_id == call.line.site_id &&
                         !in_statement.contains(kernel) &&
                         !mentions_launch(catalog_.site(call.line.site_id).source_text);
    if (!goes_on) in_statement.clear();
    in_statement.insert(kernel);
    call.line.number = launches_on_line[call.line.site_id] += goes_on ? 0 : 1;
    launches.push_back(call);
  }
  has_one_order &= !catalog_.database().integer(analysis_file("plan/other_launcher.sql"), process_id);
}

void CallSequence::read_waits(ProcessId process_id) {
  constexpr const char* kSql = "SELECT * FROM synchronizations WHERE process_id = ? ORDER BY return_ns";
  for (const auto& row : store::rows<profile::SynchronizationRow>(catalog_.database(), kSql, process_id)) {
    Wait wait{row.call_ns, row.return_ns, row.stream_id, {row.site_id}};
    const int64_t last = launches_before(wait.call_ns);
    // A library's own wait is part of the call that launched.
    if (last > 0 && launch(last).line.site_id == wait.line.site_id) {
      wait.line = launch(last).line;
      waits_on_line[wait.line.site_id] = launches_on_line[wait.line.site_id];
    } else {
      wait.line.number = ++waits_on_line[wait.line.site_id];
    }
    waits.push_back(wait);
  }
}

void CallSequence::number(Call& call, SiteKind kind, StackId stack_id) {
  const auto [known, is_new] = places_.try_emplace(stack_id);
  if (is_new) {
    const std::string_view sql = analysis_file("plan/user_frame.sql");
    if (const auto frame =
            store::rows<profile::FrameRow>(catalog_.database(), sql, stack_id, call.line.site_id).first())
      known->second = {kind, std::string(base_name(frame->module.value())), frame->module_offset.value()};
  }
  known->second.kind = kind;
  if (!known->second.module.empty()) ++calls[{kind}];
  auto& [place, count] = *calls.try_emplace(known->second).first;
  call.place = &place;
  call.number = ++count;
}

int64_t CallSequence::launches_before(int64_t time_ns) const {
  return std::ranges::lower_bound(launches, time_ns, {}, &Call::time_ns) - launches.begin();
}

int64_t CallSequence::number_of_launch(LaunchId launch_id) const {
  if (const auto node = graph_node_calls_.find(launch_id); node != graph_node_calls_.end())
    return node->second;
  const auto found = std::ranges::lower_bound(launches, launch_id, {}, &Call::launch_id);
  return found != launches.end() && found->launch_id == launch_id ? found - launches.begin() + 1 : 0;
}

int64_t CallSequence::last_awaited(int64_t time_ns) const {
  const auto after = std::ranges::upper_bound(waits, time_ns, {}, &Wait::return_ns);
  if (after == waits.begin()) return 0;
  const Wait& wait = *std::prev(after);
  int64_t number = launches_before(wait.call_ns);
  while (number > 0 && !wait.covers(launch(number))) --number;
  return number;
}

const Wait* CallSequence::wait_for(int64_t launch_number) const {
  const Call& call = launch(launch_number);
  const auto found = std::find_if(std::ranges::upper_bound(waits, call.time_ns, {}, &Wait::return_ns),
                                  waits.end(), [&](const Wait& wait) { return wait.covers(call); });
  return found == waits.end() ? nullptr : &*found;
}

int64_t CallSequence::waits_between(int64_t from_ns, int64_t to_ns) const {
  return std::ranges::upper_bound(waits, to_ns, {}, &Wait::return_ns) -
         std::ranges::upper_bound(waits, from_ns, {}, &Wait::return_ns);
}

}  // namespace uvmprof::analysis

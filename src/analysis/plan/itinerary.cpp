#include "analysis/plan/itinerary.hpp"

#include <algorithm>
#include <utility>

#include "analysis/files.hpp"
#include "base/readable.hpp"

namespace uvmprof::analysis {

using record::SiteKind;

namespace {

bool mentions_launch(std::string_view code) {
  return code.find("<<<") != std::string_view::npos || code.find("Launch") != std::string_view::npos;
}

}  // namespace

Itinerary::Itinerary(store::Catalog& catalog, int64_t process_id) : catalog_(catalog) {
  read_launches(process_id);
  std::map<int64_t, int64_t> free_ns;  // of each line's latest
  for (auto row = catalog.database().query(analysis_file("plan/managed_allocations.sql"), process_id);
       row.step();) {
    Step step{.id = row.integer(0),
              .time_ns = row.integer(1),
              .line = {row.integer(3), ++allocations_on_line[row.integer(3)]}};
    number(step, SiteKind::allocation, row.integer(2));
    allocations[step.id] = step;
    if (std::exchange(free_ns[step.line.site_id], row.optional_integer(4).value_or(INT64_MAX)) > step.time_ns)
      lines_with_siblings.insert(step.line.site_id);
  }
  read_waits(process_id);
}

void Itinerary::read_launches(int64_t process_id) {
  int64_t last_thread = 0;
  std::set<std::pair<int64_t, int64_t>> in_statement;  // stacks and kernels
  for (auto row = catalog_.database().query(analysis_file("plan/launch_calls.sql"), process_id);
       row.step();) {
    Step step{.id = row.integer(0),
              .time_ns = row.integer(1),
              .stream_id = row.integer(4),
              .line = {row.integer(3)},
              .is_graph = row.integer(6) != 0};
    const bool is_same_thread =
        std::exchange(last_thread, row.integer(5)) == row.integer(5) && !launches.empty();
    has_one_order &= is_same_thread || launches.empty();
    if (step.is_graph && is_same_thread && launches.back().time_ns == step.time_ns) {
      graph_node_calls_[step.id] = std::ssize(launches);
      continue;
    }
    // A node's stack is that of its capture.
    number(step, SiteKind::launch, step.is_graph ? 0 : row.integer(2));

    // One call of a library can launch several kernels. The next call begins where one of them comes again.
    const std::pair kernel(row.integer(2), row.integer(7));
    const bool goes_on = is_same_thread && launches.back().place == step.place &&
                         launches.back().line.site_id == step.line.site_id &&
                         !in_statement.contains(kernel) &&
                         !mentions_launch(catalog_.site(step.line.site_id).source_text);
    if (!goes_on) in_statement.clear();
    in_statement.insert(kernel);
    step.line.number = launches_on_line[step.line.site_id] += goes_on ? 0 : 1;
    launches.push_back(step);
  }
  has_one_order &= !catalog_.database().integer(analysis_file("plan/other_launcher.sql"), process_id);
}

void Itinerary::read_waits(int64_t process_id) {
  for (auto row = catalog_.database().query(analysis_file("plan/waits.sql"), process_id); row.step();) {
    Wait wait{row.integer(0), row.integer(1), row.integer(2), {row.integer(3)}};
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

void Itinerary::number(Step& step, SiteKind kind, int64_t stack_id) {
  const auto [known, is_new] = places_.try_emplace(stack_id);
  if (is_new) {
    store::Statement frame = catalog_.database().query(analysis_file("plan/user_frame.sql"), stack_id);
    if (frame.step())
      known->second = {kind, std::string(base_name(frame.text(0))), static_cast<uint64_t>(frame.integer(1))};
  }
  known->second.kind = kind;
  if (!known->second.module.empty()) ++calls[{kind}];
  auto& [place, count] = *calls.try_emplace(known->second).first;
  step.place = &place;
  step.number = ++count;
}

int64_t Itinerary::launches_before(int64_t time_ns) const {
  return std::ranges::lower_bound(launches, time_ns, {}, &Step::time_ns) - launches.begin();
}

int64_t Itinerary::number_of_launch(int64_t launch_id) const {
  if (const auto node = graph_node_calls_.find(launch_id); node != graph_node_calls_.end())
    return node->second;
  const auto found = std::ranges::lower_bound(launches, launch_id, {}, &Step::id);
  return found != launches.end() && found->id == launch_id ? found - launches.begin() + 1 : 0;
}

int64_t Itinerary::last_awaited(int64_t time_ns) const {
  const auto after = std::ranges::upper_bound(waits, time_ns, {}, &Wait::return_ns);
  if (after == waits.begin()) return 0;
  const Wait& wait = *std::prev(after);
  int64_t number = launches_before(wait.call_ns);
  while (number > 0 && !wait.covers(launch(number))) --number;
  return number;
}

const Wait* Itinerary::wait_for(int64_t launch_number) const {
  const Step& step = launch(launch_number);
  const auto found = std::find_if(std::ranges::upper_bound(waits, step.time_ns, {}, &Wait::return_ns),
                                  waits.end(), [&](const Wait& wait) { return wait.covers(step); });
  return found == waits.end() ? nullptr : &*found;
}

int64_t Itinerary::waits_between(int64_t from_ns, int64_t to_ns) const {
  return std::ranges::upper_bound(waits, to_ns, {}, &Wait::return_ns) -
         std::ranges::upper_bound(waits, from_ns, {}, &Wait::return_ns);
}

}  // namespace uvmprof::analysis

#include "report/events/events.hpp"

#include <utility>

#include "report/files.hpp"
#include "report/progress.hpp"

namespace uvmprof::report {
namespace {

using IdRange = std::pair<int64_t, int64_t>;  // both ends included

// Where the groups' events lie, in order and apart.
std::vector<IdRange> id_ranges(const std::deque<EventGroup>& groups) {
  std::vector<IdRange> own;
  for (const EventGroup& group : groups) {
    if (group.first_event <= group.last_event) own.emplace_back(group.first_event, group.last_event);
  }
  if (!std::ranges::is_sorted(own)) std::ranges::sort(own);
  std::vector<IdRange> joined;
  for (const auto& [first, last] : own) {
    if (joined.empty() || first > joined.back().second + 1) joined.emplace_back(first, last);
    joined.back().second = std::max(joined.back().second, last);
  }
  return joined;
}

}  // namespace

Events::Events(const store::Database& database, Table table, std::optional<int64_t> allocation)
    : database_(database), table_(table) {
  const char* file = table == Table::faults ? "events/fault_groups.sql" : "events/migration_groups.sql";
  for (store::Statement row = database.query(report_file(file), allocation); row.step();) {
    int column = 0;
    const auto next = [&] { return tamed(row.integer(column++)); };
    groups_.push_back({next(), static_cast<EventKind>(next()), next(), next(), next(), next(), next(), next(),
                       next(), next(), next() != 0, static_cast<Cause>(next()), next(), next(), next(),
                       next(), next()});
  }
}

std::optional<size_t> Events::position(int64_t group_id) const {
  // Ids usually have no gaps.
  const auto guess = static_cast<size_t>(group_id - groups_.front().id);
  if (guess < groups_.size() && groups_[guess].id == group_id) return guess;
  const auto found = std::ranges::lower_bound(groups_, group_id, {}, &EventGroup::id);
  if (found == groups_.end() || found->id != group_id) return std::nullopt;
  return found - groups_.begin();
}

void Events::for_each(const std::function<void(const Event&)>& visit) const {
  const std::vector<IdRange> ranges = id_ranges(groups_);
  int64_t ids = 0;
  for (const auto& [first, last] : ranges) ids += last - first;

  const bool faults = table_ == Table::faults;
  Progress progress(faults ? "Reading faults" : "Reading migrations", ids);
  store::Statement row = database_.prepare(
      faults ? "SELECT group_id, id, time_ns, address FROM _faults WHERE id BETWEEN ?1 AND ?2"
             : "SELECT group_id, id, start_ns, address, duration_ns, bytes FROM _migrations "
               "WHERE id BETWEEN ?1 AND ?2");
  const auto value = [&](int column) { return tamed(row.integer(column)); };
  int64_t rows = 0;
  int64_t group_id = -1;
  std::optional<size_t> group;
  for (const auto& [first, last] : ranges) {
    for (row.bind(first, last); row.step();) {
      progress.update(++rows);
      if (const int64_t id = value(0); std::exchange(group_id, id) != id) group = position(id);
      if (group) {
        visit({*group, value(1), value(2), value(3), faults ? 0 : value(4), faults ? 0 : value(5)});
      }
    }
  }
}

void accumulate(std::vector<Level>& changes) {
  std::ranges::stable_sort(changes, {}, &Level::time_ns);
  int64_t level = 0;
  for (Level& change : changes) change.value = level = tamed(level + change.value);
}

std::map<int64_t, std::vector<Level>> managed_changes(const store::Database& database) {
  std::map<int64_t, std::vector<Level>> changes;
  for (store::Statement row = database.prepare("SELECT process_id, bytes, alloc_ns, free_ns FROM "
                                               "_allocations WHERE kind = 'managed' AND parent_id IS NULL");
       row.step();) {
    std::vector<Level>& own = changes[row.integer(0)];
    own.push_back({tamed(row.integer(2)), tamed(row.integer(1))});
    if (!row.is_null(3)) own.push_back({tamed(row.integer(3)), -tamed(row.integer(1))});
  }
  return changes;
}

}  // namespace uvmprof::report

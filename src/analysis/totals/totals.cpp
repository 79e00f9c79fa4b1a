// Sums every grouping in one pass over the summands. A GROUP BY for each would sort them all each time,
// and there can be millions: a few for every launch.
#include "analysis/totals/totals.hpp"

#include <algorithm>
#include <bitset>
#include <map>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "analysis/totals/groupings.hpp"
#include "analysis/totals/parts.hpp"
#include "store/bulk_writer.hpp"

namespace uvmprof::analysis {
namespace {

using namespace totals;

// An id, or for the rows that hold what has no owner, minus the position of one of these words.
using Owner = int64_t;
constexpr std::array<const char*, 6> kAttributions{"linked",  "unknown", "ambiguous",
                                                   "sampled", "none",    "not_recorded"};
constexpr Owner kUnknown = -1;
constexpr Owner kNone = -4;
constexpr int64_t kSeveralNames = -1;

struct Key {
  int64_t process;
  Owner first;
  Owner second;

  auto operator<=>(const Key&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct KeyHash {
  // Neighbouring ids stay in neighbouring buckets, which is the order they come in.
  size_t operator()(const Key& key) const noexcept {
    return static_cast<size_t>(key.first) +
           0x9e3779b9U * (static_cast<size_t>(key.second) + 4099 * static_cast<size_t>(key.process));
  }
};

using Sums = std::array<int64_t, kMeasures.size()>;

struct Total {
  Sums sums{};
  int64_t name_id = 0;

  void add(const Sums& more) {
    for (size_t index = 0; index < sums.size(); ++index)
      __builtin_add_overflow(sums[index], more[index], &sums[index]);
  }
};

struct Rollup {
  Grouping grouping;
  std::unordered_map<Key, Total, KeyHash> totals;
  std::bitset<kMeasures.size()> measured;
};

struct ProcessFacts {
  uint8_t complete = 0;  // Recorded bits
  bool sampled = false;
  int64_t middle_kernel_ns = INT64_MAX;
};

using Processes = std::map<int64_t, ProcessFacts>;

Processes read_processes(const store::Database& database) {
  Processes processes;
  for (store::Statement row = database.prepare("SELECT process_id, gpu_sampled, cpu_complete, gpu_complete, "
                                               "migrations_complete, launches_complete,"
                                               " allocations_complete FROM process_facts");
       row.step();) {
    ProcessFacts& facts = processes[row.integer(0)];
    facts.sampled = row.integer(1) != 0;
    for (int column = 2; column < row.columns(); ++column)
      facts.complete |= row.integer(column) << (column - 2);
  }
  std::map<int64_t, std::vector<int64_t>> starts;
  for (store::Statement row =
           database.prepare("SELECT h.process_id, coalesce(l.start_ns, l.call_ns) FROM _launches l"
                            " CROSS JOIN _launch_shapes h ON h.id = l.shape_id WHERE h.kind = 'kernel'");
       row.step();) {
    starts[row.integer(0)].push_back(row.integer(1));
  }
  for (auto& [process, times] : starts) {
    if (times.size() < 2) continue;
    const auto middle = times.begin() + std::ssize(times) / 2;
    std::nth_element(times.begin(), middle, times.end());
    processes[process].middle_kernel_ns = *middle;
  }
  return processes;
}

Owner read_owner(const store::Statement& row, int id_column, int link_column) {
  if (const int64_t id = row.integer(id_column); id > 0) return id;
  if (link_column < 0 || row.is_null(link_column)) return kNone;
  const auto* word = std::ranges::find(kAttributions, row.text(link_column));
  return word == kAttributions.end() ? kUnknown : kAttributions.begin() - word;
}

void add_summands(const store::Database& database, const std::string& view, Processes& processes,
                  std::vector<Rollup>& rollups) {
  store::Statement row = database.prepare("SELECT * FROM " + view);
  std::array<int, kNothing + 1> id_columns{};
  std::array<int, kNothing> link_columns{};
  for (size_t index = 0; index < kDimensions.size(); ++index) {
    id_columns[index] = find_column(row, kDimensions[index].id);
    link_columns[index] = find_column(row, kDimensions[index].link);
  }
  std::vector<std::pair<size_t, int>> measure_columns;
  for (size_t index = 0; index < kMeasures.size(); ++index) {
    if (const int column = find_column(row, kMeasures[index].name); column >= 0)
      measure_columns.emplace_back(index, column);
  }
  std::vector<Rollup*> fed;
  for (Rollup& rollup : rollups) {
    if (id_columns[rollup.grouping.first] < 0 || id_columns[rollup.grouping.second] < 0) continue;
    fed.push_back(&rollup);
    for (const auto& [index, column] : measure_columns) rollup.measured.set(index);
  }

  const int name_column = find_column(row, "name_id");
  std::array<Owner, kNothing + 1> owners{};
  Sums sums{};
  Parts parts(database, row);
  while (row.step()) {
    parts.add();
    const int64_t process = row.integer(0);
    for (size_t index = 0; index < kHalf; ++index) {
      if (id_columns[index] >= 0) owners[index] = read_owner(row, id_columns[index], link_columns[index]);
    }
    if (id_columns[kHalf] >= 0)
      owners[kHalf] = row.integer(id_columns[kHalf]) < processes[process].middle_kernel_ns ? 1 : 2;
    for (const auto& [index, column] : measure_columns) sums[index] = row.integer(column);
    const int64_t name_id = name_column < 0 ? 0 : row.optional_integer(name_column).value_or(kSeveralNames);
    for (Rollup* rollup : fed) {
      Total& total =
          rollup->totals[{process, owners[rollup->grouping.first], owners[rollup->grouping.second]}];
      total.add(sums);
      if (name_id != 0)
        total.name_id = total.name_id == 0 || total.name_id == name_id ? name_id : kSeveralNames;
    }
  }
  parts.write();
}

// A range begins after the one around it, so going backwards completes each before it is passed on.
void add_inner_ranges(const store::Database& database, Rollup& ranges) {
  for (store::Statement row = database.prepare(
           "SELECT process_id, id, parent_id FROM _ranges WHERE parent_id < id ORDER BY id DESC");
       row.step();) {
    const Sums inner = ranges.totals[{row.integer(0), row.integer(1), 0}].sums;
    ranges.totals[{row.integer(0), row.integer(2), 0}].add(inner);
  }
}

struct Ranked {
  std::array<int64_t, 3> savings;  // costs, negated so that the greatest sorts first
  Key key;
  const Total* total;
};

std::vector<Ranked> costliest_first(const Rollup& rollup) {
  std::vector<Ranked> ranked;
  ranked.reserve(rollup.totals.size());
  for (const auto& [key, total] : rollup.totals) {
    const auto cost = [&sums = total.sums](size_t index) { return std::max<int64_t>(sums[index], 0); };
    const int64_t faults = std::max(cost(measure("cpu_faults")), cost(measure("gpu_faults")));
    ranked.push_back({{-cost(measure("paging_ns")), -cost(measure("migrated_bytes")), -faults}, key, &total});
  }
  std::ranges::sort(ranked, {}, [](const Ranked& row) { return std::tie(row.savings, row.key); });
  return ranked;
}

// Whether a time is missing although its events were seen. The driver does not time the host's first touches.
bool untimed(size_t index, const Sums& sums) {
  if (index == measure("duration_ns")) return sums[measure("untimed_launches")] > 0;
  return index == measure("paging_ns") && sums[index] <= 0 &&
         (sums[measure("cpu_faults")] > 0 || sums[measure("gpu_faults")] > 0);
}

void write_rollup(store::BulkWriter::Table& table, const Rollup& rollup, Processes& processes) {
  constexpr size_t kStoredMeasures = measure("untimed_launches");
  const Grouping& grouping = rollup.grouping;
  int64_t position = 0;
  for (const Ranked& row : costliest_first(rollup)) {
    const Key& key = row.key;
    const Total& total = *row.total;
    const ProcessFacts& facts = processes[key.process];
    const Owner missing = std::min<Owner>(key.second < 0 ? key.second : key.first, 0);
    const bool named = grouping.uses(kSite) && total.name_id > 0;
    std::array<std::optional<int64_t>, kNothing + kStoredMeasures> figures;  // the ids, then the sums
    if (grouping.first != kNothing && key.first > 0) figures[grouping.first] = key.first;
    if (grouping.second != kNothing && key.second > 0) figures[grouping.second] = key.second;

    const bool sampled = facts.sampled && (grouping.uses(kAllocation) || grouping.uses(kSite));
    const uint8_t complete = sampled ? facts.complete & ~kGpuFaults : facts.complete;
    for (size_t index = 0; index < kStoredMeasures; ++index) {
      if (!rollup.measured[index]) continue;
      const int64_t sum = std::max<int64_t>(total.sums[index], 0);
      const bool proven = sum > 0 || (kMeasures[index].needs & ~complete) == 0;
      if (proven && !untimed(index, total.sums)) figures[kNothing + index] = sum;
    }
    const auto add_row = [&](const auto&... values) {
      table.add(grouping.name, ++position, key.process, kAttributions[-missing],
                named ? std::optional(total.name_id) : std::nullopt,
                (facts.complete & kAllPaging) == kAllPaging, values...);
    };
    std::apply(add_row, figures);
  }
}

}  // namespace

void add_totals(store::Database& database) {
  Processes processes = read_processes(database);
  std::vector<Rollup> rollups;
  for (const Grouping& grouping : kGroupings) rollups.push_back({grouping});
  for (store::Statement views =
           database.prepare("SELECT name FROM temp.sqlite_schema WHERE name GLOB 'summand_*'");
       views.step();) {
    add_summands(database, views.text(0), processes, rollups);
  }
  for (Rollup& rollup : rollups) {
    if (rollup.grouping.uses(kRange)) add_inner_ranges(database, rollup);
  }

  store::BulkWriter writer(database);
  store::BulkWriter::Table& table = writer.table("_totals");
  for (const Rollup& rollup : rollups) write_rollup(table, rollup, processes);
  writer.finish();
}

}  // namespace uvmprof::analysis

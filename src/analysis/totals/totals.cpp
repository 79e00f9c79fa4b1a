// Sums every grouping in one pass over the summands. A GROUP BY for each would sort them all each time,
// and there can be millions: a few for every launch.
#include "analysis/totals/totals.hpp"

#include <algorithm>
#include <tuple>
#include <vector>

#include "analysis/totals/summands.hpp"
#include "store/bulk_writer.hpp"

namespace uvmprof::analysis {
namespace {

using namespace totals;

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
  const std::pair<const Key, Total>* entry;
};

std::vector<Ranked> costliest_first(const Rollup& rollup) {
  std::vector<Ranked> ranked;
  ranked.reserve(rollup.totals.size());
  for (const auto& entry : rollup.totals) {
    const auto cost = [&sums = entry.second.sums](size_t index) { return std::max<int64_t>(sums[index], 0); };
    const int64_t faults = std::max(cost(measure("cpu_faults")), cost(measure("gpu_faults")));
    ranked.push_back({{-cost(measure("paging_ns")), -cost(measure("migrated_bytes")), -faults}, &entry});
  }
  std::ranges::sort(ranked, {}, [](const Ranked& row) { return std::tie(row.savings, row.entry->first); });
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
    const Key& key = row.entry->first;
    const Total& total = row.entry->second;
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
      table.add(grouping.name, ++position, key.process, kAttributions[-missing].data(),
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

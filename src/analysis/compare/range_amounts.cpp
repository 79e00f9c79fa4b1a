// A transfer that is linked to a range counts if that range began inside one that fits, so a kernel's faults
// count where it was launched. One that is linked to none, such as an eviction or another thread's fault,
// counts by its own times. If it lies only partly inside, it is read event by event.
#include "analysis/compare/range_amounts.hpp"

#include "profile/catalog.hpp"
#include "profile/events.hpp"

namespace uvmprof::analysis::compare {
namespace {

// The times that the fitting ranges cover, in each process.
class CoveredTimes {
 public:
  CoveredTimes(const store::Database& profile, const Rule& rule) {
    struct Span {
      ProcessId process_id;
      int64_t start_ns = 0;
      std::optional<int64_t> end_ns;
      UVMPROF_COLUMNS(process_id, start_ns, end_ns)
    };
    constexpr const char* kSql = R"(
        SELECT process_id, start_ns, end_ns FROM ranges WHERE (name = ?1 OR name GLOB ?1) AND iteration > ?2
        ORDER BY start_ns)";
    for (const Span& span : store::rows<Span>(profile, kSql, std::string_view(rule.pattern), rule.warm_up)) {
      const int64_t end_ns =
          std::max(reach_ns(span.process_id, span.start_ns), span.end_ns.value_or(INT64_MAX));
      reaches_[{span.process_id, span.start_ns}] = end_ns;
    }
  }

  bool empty() const { return reaches_.empty(); }

  // The latest end among the ranges that had begun by then. A time is covered if that is no earlier.
  int64_t reach_ns(ProcessId process_id, int64_t time_ns) const {
    auto found = reaches_.upper_bound({process_id, time_ns});
    return found == reaches_.begin() || (--found)->first.first != process_id ? INT64_MIN : found->second;
  }

 private:
  std::map<std::pair<ProcessId, int64_t>, int64_t> reaches_;  // by start
};

struct TimedAmount {
  TransferId id;
  ProcessId process_id;
  std::optional<int64_t> range_ns;
  int64_t first_ns = 0, last_ns = 0, amount = 0;
  UVMPROF_COLUMNS(id, process_id, range_ns, first_ns, last_ns, amount)
};

constexpr const char* kTimedAmounts = R"(
    SELECT id, process_id, (SELECT start_ns FROM ranges WHERE id = range_id) AS range_ns, first_ns, last_ns,
           {} AS amount
    FROM transfers WHERE amount > 0 ORDER BY id)";

}  // namespace

std::variant<int64_t, NoRangeAmount> amount_in_ranges(const store::Database& profile, const Repeats& repeats,
                                                      const Rule& rule) {
  const CoveredTimes times(profile, rule);
  if (times.empty()) return NoRangeAmount::no_range_fits;
  const Metric& metric = kMetrics[rule.metric];
  profile::Catalog catalog(profile);
  std::map<int64_t, int64_t> by_repeat;
  int64_t highest = 0;
  const auto add_if_covered = [&](ProcessId id, int64_t first_ns, int64_t last_ns, int64_t amount) {
    if (times.reach_ns(id, first_ns) < last_ns) return false;
    if (repeats.contains(id)) highest = std::max(highest, add_amount(by_repeat[repeats.at(id)], amount));
    return true;
  };

  std::vector<TransferId> partly_inside;
  for (const TimedAmount& row :
       store::rows<TimedAmount>(profile, fmt::format(kTimedAmounts, metric.transfer_amount()))) {
    const int64_t first_ns = row.range_ns.value_or(row.first_ns),
                  last_ns = row.range_ns.value_or(row.last_ns);
    if (add_if_covered(row.process_id, first_ns, last_ns, row.amount)) continue;
    if (times.reach_ns(row.process_id, last_ns) < first_ns) continue;
    if (catalog.process(row.process_id).omitted_rows > 0) return NoRangeAmount::events_omitted;
    partly_inside.push_back(row.id);
  }

  const profile::Transfers transfers = profile::transfers_with_ids(profile, partly_inside);
  if (metric.counts("migration")) {
    profile::for_each_migration(profile, transfers,
                                [&](size_t position, const profile::StoredMigration& move) {
                                  add_if_covered(transfers[position].process_id, move.start_ns, move.start_ns,
                                                 metric.quantity == Quantity::bytes ? move.bytes : 1);
                                });
  } else {
    profile::for_each_fault(profile, transfers, [&](size_t position, const profile::StoredFault& fault) {
      add_if_covered(transfers[position].process_id, fault.time_ns, fault.time_ns,
                     rule.metric == metric_index("gpu_entries") ? fault.entries : 1);
    });
  }
  return highest;
}

}  // namespace uvmprof::analysis::compare

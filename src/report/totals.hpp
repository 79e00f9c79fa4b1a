// Single rows of the view `totals`.
#pragma once

#include "profile/vocabulary.hpp"
#include "store/rows.hpp"

namespace uvmprof::report {

// A figure is none where it was not recorded, or is a zero that cannot be proved.
struct PagingTotals {
  AllocationId allocation_id;
  std::optional<int64_t> paging_ns, cpu_faults, gpu_faults, migrated_bytes;
  int64_t to_device_bytes = 0, to_host_bytes = 0, prefetched_bytes = 0, evicted_bytes = 0;
  bool complete = false;
  UVMPROF_COLUMNS(allocation_id, paging_ns, cpu_faults, gpu_faults, migrated_bytes, to_device_bytes,
                  to_host_bytes, prefetched_bytes, evicted_bytes, complete)
};

// With no id, the costliest. Of very many allocations, the cheapest have no row.
inline std::optional<PagingTotals> allocation_totals(const store::Database& database, AllocationId id) {
  constexpr const char* kSql =
      "SELECT * FROM totals WHERE grouping = 'allocation' AND allocation_id = coalesce(?, allocation_id) "
      "ORDER BY position";
  return store::rows<PagingTotals>(database, kSql, id).first();
}

inline PagingTotals process_totals(const store::Database& database, ProcessId id) {
  constexpr const char* kSql = "SELECT * FROM totals WHERE grouping = 'process' AND process_id = ?";
  return store::rows<PagingTotals>(database, kSql, id).first().value_or(PagingTotals{});
}

}  // namespace uvmprof::report

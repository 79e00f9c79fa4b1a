// A quantity over time, such as the live managed bytes.
#pragma once

#include <map>

#include "profile/clamped.hpp"
#include "profile/vocabulary.hpp"
#include "store/rows.hpp"

namespace uvmprof::report {

struct Level {
  int64_t time_ns;
  int64_t value;
};

// From the changes of a quantity to its level after each, in time order.
inline std::vector<Level> accumulated(std::vector<Level> changes) {
  std::ranges::stable_sort(changes, {}, &Level::time_ns);
  int64_t level = 0;
  for (Level& change : changes) change.value = level = profile::clamped(level + change.value);
  return changes;
}

// For each process, every change in its live managed bytes. Blocks of a pool add nothing.
inline std::map<ProcessId, std::vector<Level>> managed_changes(const store::Database& database) {
  struct Lifetime {
    ProcessId process_id;
    int64_t bytes = 0, alloc_ns = 0;
    std::optional<int64_t> free_ns;
    UVMPROF_COLUMNS(process_id, bytes, alloc_ns, free_ns)
  };
  constexpr const char* kSql =
      "SELECT process_id, bytes, alloc_ns, free_ns FROM allocations WHERE kind = 'managed' AND parent_id IS "
      "NULL";
  std::map<ProcessId, std::vector<Level>> changes;
  for (Lifetime& row : store::rows<Lifetime>(database, kSql)) {
    profile::clamp_numbers(row);
    changes[row.process_id].push_back({row.alloc_ns, row.bytes});
    if (row.free_ns) changes[row.process_id].push_back({profile::clamped(*row.free_ns), -row.bytes});
  }
  return changes;
}

}  // namespace uvmprof::report

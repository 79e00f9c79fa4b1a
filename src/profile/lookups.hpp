// Small questions that the public views cannot answer, or only slowly.
#pragma once

#include "profile/vocabulary.hpp"
#include "store/rows.hpp"

namespace uvmprof::profile {

inline TransferId transfer_of(const store::Database& database, FaultId id) {
  return database.id<TransferId>("SELECT transfer_id FROM _faults WHERE id = ?", id);
}

// A pool is allocated before its blocks. Counting through the view would run its joins for each of them.
inline int64_t count_blocks(const store::Database& database, AllocationId id) {
  return database.integer("SELECT count(*) FROM _allocations WHERE id > ?1 AND parent_id = ?1", id)
      .value_or(0);
}

struct MigrationIds {
  int64_t first = 0, last = 0;
  UVMPROF_COLUMNS(first, last)
};

// The process's migrations lie between these, perhaps among those of others.
inline MigrationIds migration_ids(const store::Database& database, ProcessId id) {
  if (database.integer("SELECT count(*) FROM _processes") == 1)
    return {0, database.integer("SELECT max(id) FROM _migrations").value_or(0)};
  constexpr const char* kSql = R"(
      SELECT min(first_migration_id) AS first, max(last_migration_id) AS last FROM _transfers
      WHERE shape_id IN (SELECT id FROM _transfer_shapes WHERE process_id = ?))";
  return store::rows<MigrationIds>(database, kSql, id).first().value();
}

struct StoredAdvice {
  int64_t time_ns = 0;
  record::AdviceKind advice{};
  SiteId site_id;
  UVMPROF_COLUMNS(time_ns, advice, site_id)
};

inline store::Query<StoredAdvice> first_advice(const store::Database& database, AllocationId id,
                                               size_t most) {
  return store::rows<StoredAdvice>(
      database, "SELECT * FROM _advice WHERE allocation_id = ? ORDER BY time_ns LIMIT ?", id, most);
}

// Ids in place of names, since there can be millions.
struct StoredLaunch {
  LaunchId id;
  LaunchShapeId shape_id;
  record::LaunchKind kind{};
  NameId name_id;
  StreamId stream_id;
  SiteId site_id;
  int64_t call_ns = 0, address = 0, bytes = 0;
  std::optional<int64_t> start_ns, end_ns, done_ns;
  bool rejected = false;
  UVMPROF_COLUMNS(id, shape_id, kind, name_id, stream_id, site_id, call_ns, address, bytes, start_ns, end_ns,
                  done_ns, rejected)
};

inline store::Query<StoredLaunch> all_launches(const store::Database& database) {
  return {database,
          "SELECT l.*, kind, name_id, stream_id, site_id FROM _launches l CROSS JOIN _launch_shapes h ON "
          "h.id = shape_id"};
}

}  // namespace uvmprof::profile

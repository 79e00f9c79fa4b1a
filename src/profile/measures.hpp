// Each process's figures, kept by what an allocation site, kernel or host line is called, for diff and check.
#pragma once

#include "base/comparison.hpp"
#include "profile/files.hpp"
#include "profile/vocabulary.hpp"
#include "store/rows.hpp"

namespace uvmprof::profile {

struct Measure {
  ProcessId process_id;
  Scope subject{};
  std::string name, file, function, source_text;
  int64_t line = 0, size_mib = 0;
  UVMPROF_COLUMNS(process_id, subject, name, file, function, source_text, line, size_mib)

  std::vector<std::optional<int64_t>> amounts;  // for each metric that was asked for; none if not recorded
};

// `metrics` is a list such as "migrated_bytes, cpu_faults".
template <typename Visit>
void for_each_measure(const store::Database& database, std::string_view metrics, Visit visit) {
  store::Statement row = database.prepare("SELECT * FROM _measures");
  const std::vector<int> columns =
      store::column_positions(row, fmt::format("{}, {}", Measure::names(), metrics));
  for (Measure measure; row.step(); measure.amounts.clear()) {
    auto column = columns.begin();
    std::apply([&](auto&... members) { (store::read_column(row, *column++, members), ...); },
               measure.columns());
    for (; column != columns.end(); ++column) measure.amounts.push_back(row.optional_integer(*column));
    visit(measure);
  }
}

struct RunFact {
  std::string name, value;
  UVMPROF_COLUMNS(name, value)
};

inline store::Query<RunFact> run_facts(const store::Database& database) {
  return {database, profile_file("sql/run_facts.sql")};
}

// Those with no managed allocation, fault or migration.
inline int64_t count_empty_runs(const store::Database& database) {
  constexpr const char* kSql = R"(
      SELECT count(*) FROM _runs WHERE id NOT IN (
        SELECT p.run_id FROM _measures m JOIN _processes p ON p.id = m.process_id
        WHERE subject = 'total' AND (allocations > 0 OR cpu_faults > 0 OR gpu_entries > 0 OR migrations > 0)))";
  return database.integer(kSql).value_or(0);
}

}  // namespace uvmprof::profile

#pragma once

#include <span>
#include <vector>

#include "store/database.hpp"

namespace uvmprof::analysis::findings {

// An id of 0 is NULL.
struct FindingRow {
  int64_t process_id;
  std::string_view kind;
  int64_t allocation_id;
  int64_t launch_id;
  int64_t site_id;
  int64_t cost_ns;
  std::optional<double> share;
  std::optional<int64_t> bytes;
  std::string message;
  std::string fix;
  std::string query;
  std::vector<int64_t> allocation_ids;
};

// What the linked tables show, costliest first. It reads nothing else that conclude() writes.
std::vector<FindingRow> find(const store::Database& database);

void replace_findings(store::Database& database, std::span<const FindingRow> rows);

}  // namespace uvmprof::analysis::findings

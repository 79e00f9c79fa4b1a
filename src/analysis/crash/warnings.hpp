// Mistakes that a process survived.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/crash/scene.hpp"

namespace uvmprof::analysis::crash {

struct Warning {
  int64_t process_id = 0;
  std::string kind;
  int64_t time_ns = 0;
  int64_t repeats = 0;
  int64_t allocation_id = 0;
  int64_t launch_id = 0;
  int64_t failed_call_id = 0;
  int64_t site_id = 0;
  std::vector<std::string> lines;
  std::string fix;
  std::optional<int64_t> stale_address;  // a pointer into allocation_id, which had ended
};

// Nothing for the errors that libraries provoke on purpose, such as a query that is not ready.
std::optional<Warning> explain_failed_call(const Scene& scene, const FailedCall& call);

// The launches, of all processes, that were given a pointer into memory that had been freed.
std::vector<Warning> dangling_arguments(store::Catalog& catalog);

}  // namespace uvmprof::analysis::crash

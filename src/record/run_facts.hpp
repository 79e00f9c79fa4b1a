#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "record/doubts.hpp"

namespace uvmprof::record {

// What is known of a whole run, where records each describe one process.
struct RunFacts {
  std::string command;
  std::string host;
  std::string started_at;  // ISO 8601, in UTC
  std::optional<int64_t> duration_ns;
  std::optional<int64_t> exit_code;
  std::optional<int64_t> signal;
  std::string tool;
  std::string tool_version;
  std::map<std::string, std::string> driver_parameters;
  record::Doubts doubts;
};

}  // namespace uvmprof::record

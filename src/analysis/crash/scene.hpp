// What is known of a process at the moment it failed.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "store/catalog.hpp"

namespace uvmprof::analysis::crash {

inline constexpr int64_t kIllegalAddress = 700;

struct FailedCall {
  int64_t id = 0;
  int64_t time_ns = 0;
  std::string api;
  int64_t code = 0;
  std::string error;
  int64_t repeats = 0;
  int64_t site_id = 0;
  int64_t launch_id = 0;

  // Such an error ruins the context, so every later call returns it too.
  bool is_sticky() const;
  bool is_out_of_memory() const { return code == 2; }
  // "cudaErrorIllegalAddress (700)"
  std::string error_text() const;
};

enum class Evidence { fatal_fault, signal, ordinary_fault, failed_call, exit_status };

struct Failure {
  Evidence evidence{};
  int64_t time_ns = 0;
  bool on_gpu = false;
  std::optional<int64_t> address;
  int64_t span_bytes = 1;  // a fault gives only the page
  std::string access = "unknown";
  std::string reason;  // the driver's
  int64_t fault_type = 0;
  int64_t device_id = 0;
  int64_t site_id = 0;  // of a host access
  int64_t stack_id = 0;
  std::optional<FailedCall> first_report;

  // A wild address can be any 64 bits.
  int64_t end() const { return std::min(address.value_or(0), INT64_MAX - span_bytes) + span_bytes; }
};

// A launch that had been made and was not known to have finished.
struct Suspect {
  int64_t launch_id = 0;
  int64_t like_id = 0;  // the first suspect from the same place, with the same stream and pointers
};

struct HostMapping {
  int64_t start = 0;
  int64_t end = 0;
  std::string kind;
  std::string path;

  bool is_ordinary_memory() const { return kind != "cuda" && kind != "inaccessible"; }
  // "the host's stack"
  std::string text() const;
};

struct Scene {
  store::Catalog& catalog;
  const store::Process& process;
  std::vector<FailedCall> calls;  // in time order
  Failure failure;
  std::vector<Suspect> suspects;  // in call order

  const store::Database& database() const { return catalog.database(); }
};

std::vector<FailedCall> failed_calls(const store::Database& database, int64_t process_id);

// The first error that the process or its GPU context did not survive.
std::optional<Failure> first_failure(const Scene& scene);

std::vector<Suspect> unfinished_launches(const Scene& scene);

// When it last launched or allocated with success.
int64_t last_work_ns(const Scene& scene);

// The innermost live allocation in the range or, failing that, the last one that was there; 0 for none.
int64_t allocation_at(const Scene& scene, int64_t address, int64_t span_bytes, int64_t time_ns);

std::optional<HostMapping> mapping_at(const Scene& scene, int64_t address);

}  // namespace uvmprof::analysis::crash

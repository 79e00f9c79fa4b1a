// What is known of a process at the moment it failed, and the steps that lead from there to a verdict.
#pragma once

#include "profile/warning.hpp"

namespace uvmprof::analysis::crash {

using namespace profile;  // the analysis speaks of little else

struct CrashContext {
  Catalog& catalog;
  const Process& process;
  std::vector<Device> devices;
  std::vector<FailedCall> calls;  // in time order
  Failure failure;
  std::vector<Suspect> suspects;  // in call order

  const store::Database& database() const { return catalog.database(); }

  std::optional<Failure> first_failure() const;
  // When it last launched or allocated with success.
  int64_t last_work_ns() const;
  // The innermost live allocation in the range or, failing that, the last one that was there.
  AllocationId allocation_at(int64_t address, int64_t span_bytes, int64_t time_ns) const;
  std::optional<HostMapping> mapping_at(int64_t address) const;
  std::optional<int64_t> call_argument(const FailedCall& call, std::string_view name) const;
};

// gpu_verdicts.cpp and host_verdicts.cpp
Verdict judge_gpu_failure(const CrashContext& context);
Verdict judge_host_failure(const CrashContext& context);

// memory_verdicts.cpp: those that either processor can reach
VerdictFacts use_after_end(const Allocation& allocation);
VerdictFacts null_pointer(const CrashContext& context);
VerdictFacts failure_on_live_memory(const CrashContext& context, const Allocation& allocation);
RefusedAllocation refused_allocation(const CrashContext& context, const FailedCall& call);

// warnings.cpp. Nothing for the errors that libraries provoke on purpose, such as a query that is not ready.
std::optional<Warning> judge_failed_call(const CrashContext& context, const FailedCall& call);

}  // namespace uvmprof::analysis::crash

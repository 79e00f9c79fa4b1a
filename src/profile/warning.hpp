// A mistake that a process survived, as data. wording/crash.hpp words it.
#pragma once

#include "profile/crash.hpp"

namespace uvmprof::profile {

struct RejectedLaunch {
  enum class Limit : uint8_t { none, zero_dimension, block_threads, block_z, grid_y_z, grid_x };
  Limit broken_limit{};
};

// What is wrong with one argument of a failed call.
struct BadArgument {
  enum class Flaw : uint8_t {
    null,
    address_of_pointer,
    unallocated,
    dangling,
    too_short,
    not_at_start,
    not_managed,
    no_demand_paging,
    no_such_device
  };
  Flaw flaw{};
  std::string name;
  int64_t value = 0;
  AllocationId allocation_id;
  std::optional<HostMapping> mapping;
  int64_t available = 0;  // bytes from the pointer on, or GPUs
  int64_t asked_bytes = 0;
};

struct RejectedCall {
  std::vector<BadArgument> arguments;
};

struct DanglingArgument : KernelArgument {
  int64_t launches = 0;
  UVMPROF_COLUMNS(parameter, parameter_offset, parameter_bytes, address, allocation_id, launch_id, launches)
};

enum class WarningKind : uint8_t { rejected_launch, failed_call, dangling_argument };
constexpr auto words_of(WarningKind) {
  return std::array{"rejected_launch", "failed_call", "dangling_argument"};
}

struct Warning {
  std::variant<RejectedLaunch, RejectedCall, RefusedAllocation, DanglingArgument> facts;
  ProcessId process_id;
  int64_t time_ns = 0;
  int64_t repeats = 0;
  AllocationId allocation_id;
  LaunchId launch_id;
  SiteId site_id;
  FailedCall call;  // has no id for a dangling argument

  WarningKind kind() const {
    if (std::holds_alternative<RejectedLaunch>(facts)) return WarningKind::rejected_launch;
    return call.id ? WarningKind::failed_call : WarningKind::dangling_argument;
  }
};

}  // namespace uvmprof::profile

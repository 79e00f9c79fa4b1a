// schema/views/60_diagnosis.sql describes the columns.
#pragma once

#include "profile/fix.hpp"
#include "store/rows.hpp"

namespace uvmprof::profile {

struct FindingRow {
  static constexpr auto kTable = "_findings";
  FindingId id;
  FindingId shown_id;  // the same finding in the run where it cost most, which can be itself
  ProcessId process_id;
  std::string kind;
  AllocationId allocation_id;
  LaunchId launch_id;
  SiteId site_id;
  int64_t cost_ns;
  std::optional<double> share;
  MaybeNumber bytes;
  std::string message, fix, query;
  UVMPROF_COLUMNS(id, shown_id, process_id, kind, allocation_id, launch_id, site_id, cost_ns, share, bytes,
                  message, fix, query)
};

struct FindingAllocationRow {
  static constexpr auto kTable = "_finding_allocations";
  FindingId finding_id;
  AllocationId allocation_id;
  UVMPROF_COLUMNS(finding_id, allocation_id)
};

struct FixRow {
  static constexpr auto kTable = "_fixes";
  FindingId finding_id;
  int64_t step;
  FixAction action;
  FixAnchor anchor;
  SiteId site_id;
  AllocationId allocation_id;
  int64_t address, bytes;
  DeviceId device_id;
  StreamId stream_id;
  UVMPROF_COLUMNS(finding_id, step, action, anchor, site_id, allocation_id, address, bytes, device_id,
                  stream_id)
};

}  // namespace uvmprof::profile

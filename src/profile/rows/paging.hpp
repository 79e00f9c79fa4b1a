// Rows about faults and migrations. schema/views/ describes the columns.
#pragma once

#include "profile/vocabulary.hpp"
#include "store/rows.hpp"

namespace uvmprof::profile {

struct TransferShapeRow {
  static constexpr auto kTable = "_transfer_shapes";
  TransferShapeId id;
  ProcessId process_id;
  Initiator initiator;
  Link allocation_link, launch_link;
  NameId kernel_id;  // with the next, what the candidates of an ambiguous launch share
  SiteId launch_site_id;
  StreamId stream_id;
  Link stream_link;
  DeviceId device_id;
  std::optional<record::Client> client;
  MaybeNumber thread_id;
  StackId stack_id;
  SiteId site_id;
  std::optional<LineLink> line_link;
  std::optional<bool> first_touch;
  std::optional<Direction> direction;
  DeviceId from_device_id, to_device_id;
  UVMPROF_COLUMNS(id, process_id, initiator, allocation_link, launch_link, kernel_id, launch_site_id,
                  stream_id, stream_link, device_id, client, thread_id, stack_id, site_id, line_link,
                  first_touch, direction, from_device_id, to_device_id)
};

struct TransferRow {
  static constexpr auto kTable = "_transfers";
  TransferId id;
  TransferShapeId shape_id;
  AllocationId allocation_id;
  LaunchId launch_id;
  CandidateSetId candidate_set_id;
  RangeId range_id;
  LaunchId unsynchronized_launch_id;
  int64_t first_ns, last_ns;
  MaybeUnsigned low_address, high_address;
  int64_t faults, entries, writes;
  MaybeNumber pages;
  int64_t batches;
  MaybeNumber service_ns;
  int64_t migrations, bytes, speculated_bytes, returned_bytes, first_returned_bytes, refetched_bytes, copy_ns,
      cost_ns;
  FaultId first_fault_id, last_fault_id;
  MigrationId first_migration_id, last_migration_id;
  UVMPROF_COLUMNS(id, shape_id, allocation_id, launch_id, candidate_set_id, range_id,
                  unsynchronized_launch_id, first_ns, last_ns, low_address, high_address, faults, entries,
                  writes, pages, batches, service_ns, migrations, bytes, speculated_bytes, returned_bytes,
                  first_returned_bytes, refetched_bytes, copy_ns, cost_ns, first_fault_id, last_fault_id,
                  first_migration_id, last_migration_id)
};

struct FaultRow {
  static constexpr auto kTable = "_faults";
  FaultId id;
  TransferId transfer_id;
  int64_t time_ns;
  uint64_t address;
  uint8_t access;
  int64_t count;
  BatchId batch_id;
  MaybeNumber service_ns;
  UVMPROF_COLUMNS(id, transfer_id, time_ns, address, access, count, batch_id, service_ns)
};

struct BatchRow {
  static constexpr auto kTable = "_batches";
  BatchId id;
  DeviceId device_id;
  int64_t start_ns, end_ns, faults, entries;
  UVMPROF_COLUMNS(id, device_id, start_ns, end_ns, faults, entries)
};

struct MigrationRow {
  static constexpr auto kTable = "_migrations";
  MigrationId id;
  TransferId transfer_id;
  int64_t start_ns, duration_ns;
  MaybeUnsigned address;
  int64_t bytes;
  FaultId fault_id;
  uint8_t cause;
  UVMPROF_COLUMNS(id, transfer_id, start_ns, duration_ns, address, bytes, fault_id, cause)
};

struct CandidateSetRow {
  static constexpr auto kTable = "_candidate_sets";
  CandidateSetId id;
  UVMPROF_COLUMNS(id)
};

struct CandidateRow {
  static constexpr auto kTable = "_candidates";
  CandidateSetId candidate_set_id;
  AllocationId allocation_id;
  LaunchId launch_id;
  MaybeNumber allocation_offset, launch_offset;
  bool excluded;
  std::optional<LinkEvidence> evidence;
  UVMPROF_COLUMNS(candidate_set_id, allocation_id, launch_id, allocation_offset, launch_offset, excluded,
                  evidence)
};

struct LaunchServiceRow {
  static constexpr auto kTable = "_launch_service";
  static constexpr auto kOnConflict =
      "ON CONFLICT DO UPDATE SET batches = batches + excluded.batches, fault_service_ns = fault_service_ns + "
      "excluded.fault_service_ns";
  LaunchId launch_id;
  int64_t batches, fault_service_ns;
  UVMPROF_COLUMNS(launch_id, batches, fault_service_ns)
};

struct DistinctPagesRow {
  static constexpr auto kTable = "_distinct_pages";
  ProcessId process_id;
  NameId name_id;
  SiteId site_id;
  int64_t pages;
  UVMPROF_COLUMNS(process_id, name_id, site_id, pages)
};

struct ContestedPagesRow {
  static constexpr auto kTable = "_contested_pages";
  AllocationId allocation_id;
  uint64_t address, bytes;
  UVMPROF_COLUMNS(allocation_id, address, bytes)
};

enum class PagingEventKind : uint8_t { thrashing, throttling, remote_map };
constexpr auto words_of(PagingEventKind) { return std::array{"thrashing", "throttling", "remote_map"}; }

struct PagingEventRow {
  static constexpr auto kTable = "_paging_events";
  ProcessId process_id;
  PagingEventKind kind;
  int64_t start_ns;
  MaybeNumber end_ns;
  std::optional<Processor> processor;
  DeviceId device_id;
  std::optional<record::RemoteMapCause> cause;
  uint64_t address, bytes;
  AllocationId allocation_id;
  UVMPROF_COLUMNS(process_id, kind, start_ns, end_ns, processor, device_id, cause, address, bytes,
                  allocation_id)
};

struct FatalFaultRow {
  static constexpr auto kTable = "_fatal_faults";
  ProcessId process_id;
  int64_t time_ns;
  Processor processor;
  DeviceId device_id;
  uint64_t address;
  record::Access access;
  record::FatalReason reason;
  int64_t fault_type;
  UVMPROF_COLUMNS(process_id, time_ns, processor, device_id, address, access, reason, fault_type)
};

}  // namespace uvmprof::profile

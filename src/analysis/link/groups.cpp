#include "analysis/link/groups.hpp"

namespace uvmprof::analysis {
namespace {

using record::EventKind;
using record::word;

constexpr size_t kMostGroups = 1 << 15;
constexpr size_t kMostSmallEntries = 1 << 19;
// All the candidates that are left are listed, but only this many of those ruled out.
constexpr size_t kMostExcludedCandidates = 16;

const char* word(LineLink link) {
  return std::array{"none", "exact", "approximate"}[static_cast<size_t>(link)];
}

const char* word(Trigger trigger) {
  return std::array<const char*, 4>{nullptr, "gpu_fault", "cpu_fault",
                                    "prefetch_call"}[static_cast<size_t>(trigger)];
}

const char* direction(const Move& move) {
  if (move.from_gpu) return move.to_gpu ? "device_to_device" : "device_to_host";
  return move.to_gpu ? "host_to_device" : "host_to_host";
}

template <typename Row>
std::optional<Id> id_of(const Row* row) {
  return row == nullptr ? std::nullopt : std::optional(row->id);
}

template <typename... Small>
uint64_t pack_bytes(Small... values) {
  uint64_t packed = 0;
  ((packed = packed << 8 | static_cast<uint8_t>(values)), ...);
  return packed;
}

}  // namespace

void Groups::Extent::include(int64_t time_ns, AddressRange range, Id id) {
  first_ns = std::min(first_ns, time_ns);
  last_ns = std::max(last_ns, time_ns);
  addresses.include(range);
  if (first_id == 0) first_id = id;
  last_id = std::max(last_id, id);
}

Groups::FaultGroup& Groups::group_of(const Fault& fault) {
  const uint64_t flags = pack_bytes(fault.is_gpu, fault.client, fault.line.link,
                                    fault.first_touch.has_value(), fault.first_touch.value_or(false));
  const auto key = key_of(fault.attribution.get(), flags, fault.is_gpu ? fault.device : fault.thread,
                          fault.line.stack, fault.line.site, fault.range, fault.unsynchronized_launch);
  return fault_groups_.obtain(key, [&] { return FaultGroup{process_.tables.fault_groups.next_id(), fault}; });
}

void Groups::add(const Fault& fault) {
  FaultGroup& group = group_of(fault);
  group.extent.include(fault.time_ns, AddressRange::sized(fault.address, process_.page_bytes()), fault.id);
  ++group.faults;
  group.entries += fault.count;
  group.writes += fault.access == record::Access::write || fault.access == record::Access::atomic ? 1 : 0;
  group.moved_bytes += fault.moved_bytes;
  if (fault.service_ns) group.service_ns = group.service_ns.value_or(0) + *fault.service_ns;
  page_blocks_ += group.pages.insert(fault.address) ? 1 : 0;
  if (fault.is_gpu && std::exchange(group.last_batch, fault.batch) != fault.batch) {
    ++group.batches;
    batch_shares_.push_back({fault.attribution.get(), fault.batch, fault.batch_time});
  }
  if (fault.id == 0) return;
  process_.tables.faults.add(fault.id, group.id, process_.tables.time(fault.time_ns), fault.address,
                             static_cast<int>(fault.access), fault.count, unless_zero(fault.batch),
                             fault.service_ns);
}

void Groups::add(const Move& move) {
  Tables& tables = process_.tables;
  const uint64_t flags = pack_bytes(move.from_gpu, move.to_gpu, move.cause, move.trigger, move.best_link);
  const auto key = key_of(move.attribution.get(), flags, move.from_device, move.to_device, move.allocation,
                          move.site, move.range_id);
  MoveGroup& group = move_groups_.obtain(key, [&] {
    return MoveGroup{tables.migration_groups.next_id(), move};
  });
  const uint64_t bytes = move.range.end - move.range.start;
  const Id id = !process_.take_event_row()
                    ? 0
                    : tables.migrations.append(group.id, tables.time(move.start_ns), move.copy_ns,
                                               unless_zero(move.range.start), bytes, unless_zero(move.fault));
  group.extent.include(move.start_ns, move.range, id);
  ++group.migrations;
  group.bytes += bytes;
  group.copy_ns += move.copy_ns;
  group.refetched_bytes += move.refetched_bytes;
}

bool Groups::is_large() const {
  return fault_groups_.size() + move_groups_.size() > kMostGroups ||
         batch_shares_.size() + page_blocks_ > kMostSmallEntries;
}

Id Groups::candidate_set(Attribution& attribution) {
  if (attribution.candidate_set != 0 ||
      (attribution.allocations.size() <= 1 && attribution.launches.size() <= 1)) {
    return attribution.candidate_set;
  }
  for (const AllocationPtr& allocation : attribution.allocations) allocation->has_row_for_sure = true;
  const Id id = attribution.candidate_set = process_.tables.candidate_sets.append();
  const std::vector<Allocation*>& possible = attribution.verdict->possible_allocations;
  size_t excluded_rows = 0;
  const auto add_pair = [&](const Allocation* allocation, const Candidate* candidate) {
    const bool is_possible =
        allocation == nullptr || std::find(possible.begin(), possible.end(), allocation) != possible.end();
    const bool excluded = !is_possible || (candidate != nullptr && !candidate->is_kept());
    if (excluded && ++excluded_rows > kMostExcludedCandidates) return;
    const char* evidence =
        candidate == nullptr ? nullptr : word(is_possible ? candidate->evidence : Evidence::no_pointer);
    process_.tables.candidates.add(id, id_of(allocation),
                                   id_of(candidate == nullptr ? nullptr : candidate->launch.get()), excluded,
                                   evidence);
  };
  const auto add_launches = [&](const Allocation* allocation) {
    if (attribution.launches.empty()) add_pair(allocation, nullptr);
    for (const Candidate& candidate : attribution.launches) add_pair(allocation, &candidate);
  };
  if (attribution.allocations.empty()) add_launches(nullptr);
  for (const AllocationPtr& allocation : attribution.allocations) add_launches(allocation.get());
  return id;
}

void Groups::count_pages(const FaultGroup& group, const Verdict& verdict) {
  const Fault& fault = group.first;
  if (fault.is_gpu && !process_.has_every_fault()) return;
  process_pages_.merge(group.pages);
  if (fault.is_gpu && verdict.launch != nullptr) kernel_pages_[verdict.launch->name].merge(group.pages);
  if (fault.line.site != 0) line_pages_[fault.line.site].merge(group.pages);
  if (verdict.allocation != nullptr)
    (fault.is_gpu ? verdict.allocation->gpu_pages : verdict.allocation->cpu_pages).merge(group.pages);
}

void Groups::write(const FaultGroup& group, bool trusts_clocks) {
  Tables& tables = process_.tables;
  const Fault& fault = group.first;
  const Verdict& verdict = settle(*fault.attribution, trusts_clocks);
  for (const AllocationPtr& allocation : fault.attribution->allocations) allocation->has_row_for_sure = true;
  count_pages(group, verdict);
  const Extent& extent = group.extent;
  const bool knows_pages = !fault.is_gpu || process_.has_every_fault();
  tables.fault_groups.add(
      group.id, process_.id, fault.is_gpu ? "gpu" : "cpu", unless_zero(fault.device),
      fault.is_gpu ? word(fault.client) : nullptr, id_of(verdict.allocation), word(verdict.allocation_link),
      id_of(verdict.launch), word(verdict.launch_link), unless_zero(verdict.stream),
      word(verdict.stream_link), unless_zero(candidate_set(*fault.attribution)), unless_zero(fault.thread),
      unless_zero(fault.line.stack), unless_zero(fault.line.site),
      fault.is_gpu ? nullptr : word(fault.line.link), unless_zero(fault.is_gpu ? verdict.range : fault.range),
      fault.first_touch, unless_zero(fault.unsynchronized_launch), group.faults, group.entries, group.writes,
      only_if(knows_pages, group.pages.size()), only_if(fault.is_gpu, group.batches), group.service_ns,
      only_if(knows_pages && process_.records(EventKind::migration), group.moved_bytes),
      tables.time(extent.first_ns), tables.time(extent.last_ns), extent.addresses.start,
      extent.addresses.end - process_.page_bytes(), unless_zero(extent.first_id),
      unless_zero(extent.last_id));
}

void Groups::write(const MoveGroup& group, bool trusts_clocks) {
  Tables& tables = process_.tables;
  const Move& move = group.first;
  const Verdict none;
  const Verdict& verdict = move.attribution ? settle(*move.attribution, trusts_clocks) : none;
  const bool is_prefetch = move.trigger == Trigger::prefetch_call && verdict.launch != nullptr;
  const Extent& extent = group.extent;
  tables.migration_groups.add(
      group.id, process_.id, direction(move), unless_zero(move.from_device), unless_zero(move.to_device),
      word(move.cause), word(move.trigger), unless_zero(move.allocation), id_of(verdict.launch),
      word(std::max(verdict.launch_link, move.best_link)), unless_zero(verdict.stream),
      unless_zero(is_prefetch ? verdict.launch->place.site : move.site),
      unless_zero(move.trigger == Trigger::cpu_fault ? move.range_id : verdict.range), group.migrations,
      group.bytes, group.copy_ns, group.refetched_bytes, tables.time(extent.first_ns),
      tables.time(extent.last_ns), unless_zero(extent.addresses.start),
      only_if(extent.addresses.start != 0, extent.addresses.end), unless_zero(extent.first_id),
      unless_zero(extent.last_id),
      unless_zero(verdict.launch_link == Link::ambiguous ? candidate_set(*move.attribution) : 0));
}

// A launch waits for the whole of each batch that it has a fault in, but only while it runs.
void Groups::write_service_times() {
  struct Service {
    int64_t batches = 0;
    int64_t time_ns = 0;
  };
  std::map<Id, Service> services;
  for (const auto& [attribution, batch, time] : batch_shares_) {
    Launch* launch = attribution->verdict->launch;
    if (launch == nullptr || std::exchange(launch->last_batch, batch) == batch) continue;
    const int64_t start_ns = std::max({time.earliest_ns, launch->serviced_until_ns, launch->earliest_ns});
    const int64_t end_ns = std::max(start_ns, std::min(time.latest_ns, launch->latest_ns));
    launch->serviced_until_ns = end_ns;
    Service& service = services[launch->id];
    ++service.batches;
    service.time_ns += end_ns - start_ns;
  }
  for (const auto& [launch, service] : services)
    process_.tables.launch_service.add(launch, service.batches, service.time_ns);
}

void Groups::flush(bool trusts_clocks) {
  for (const auto& [key, group] : fault_groups_) write(group, trusts_clocks);
  for (const auto& [key, group] : move_groups_) write(group, trusts_clocks);
  write_service_times();
  batch_shares_.clear();
  fault_groups_.clear();
  move_groups_.clear();
  page_blocks_ = 0;
}

void Groups::finish() {
  Tables::Rows& rows = process_.tables.distinct_pages;
  for (const auto& [name, pages] : kernel_pages_) {
    if (name != 0) rows.add(process_.id, name, std::nullopt, pages.size());
  }
  for (const auto& [site, pages] : line_pages_) rows.add(process_.id, std::nullopt, site, pages.size());
  if (process_.has_every_fault() && process_.records(EventKind::gpu_fault)) {
    rows.add(process_.id, std::nullopt, std::nullopt, process_pages_.size());
  }
}

}  // namespace uvmprof::analysis

#include "analysis/link/migrations.hpp"

#include "record/clock.hpp"

namespace uvmprof::analysis {
namespace {

using record::MigrationCause;

// Only a damaged record says more.
constexpr uint64_t kLargestMigrationBytes = uint64_t{1} << 32;
constexpr int64_t kLongestMigrationNs = 1000 * record::kSecond;

Side side_after(const Move& move) {
  if (move.to_gpu) return Side::gpu;
  return move.cause == MigrationCause::eviction ? Side::evicted : Side::host;
}

// The allocation that the launch was given, if it has been freed on its stream since.
const Allocation* lingering_allocation(const Move& move) {
  if (move.trigger != Trigger::gpu_fault || move.attribution->launches.size() != 1) return nullptr;
  for (const AllocationPtr& allocation : move.attribution->allocations) {
    if (allocation->free_ns && allocation->range.contains(move.range.start)) return allocation.get();
  }
  return nullptr;
}

}  // namespace

void Migrations::note_prefetch(Launch& prefetch) {
  const AllocationPtr& target = space_.at(prefetch.work.address);
  if (!target || prefetch.work.destination < 0 || !process_.records(record::EventKind::migration)) return;
  const AddressRange range = AddressRange::sized(prefetch.work.address, prefetch.work.bytes);
  const Suspect suspect{&prefetch, true};
  residency_.fill_unseen({range.start, std::min(range.end, target->range.end)},
                         witness_.prefetch({&suspect, 1}));
}

void Migrations::link_prefetch(Move& move) {
  // The driver rounds a prefetch outwards to whole pages.
  timeline_.prefetches(move.start_ns, move.range.rounded_out(process_.page_bytes()), move.to_device,
                       suspects_);
  move.trigger = Trigger::prefetch_call;
  move.attribution = witness_.prefetch(suspects_);
  if (suspects_.size() != 1) return;
  Launch& prefetch = *suspects_.front().launch;
  if (!prefetch.start_ns) {
    prefetch.start_ns = move.start_ns;
    timeline_.note_prefetching(prefetch, move.start_ns);
  }
  // The driver queues the copies faster than they run.
  prefetch.end_ns = std::max(prefetch.end_ns.value_or(0), move.start_ns) + move.copy_ns;
}

void Migrations::link_gpu_fault(const record::Migration& migration, Move& move) {
  move.trigger = Trigger::gpu_fault;
  const Cause cause = faults_.cause_on_gpu(migration.to, move.range, move.start_ns + move.copy_ns);
  if (cause.fault != nullptr) {
    move.fault = cause.fault->id;
    move.attribution = cause.fault->attribution;
    move.best_link = cause.is_certain ? Link::exact : Link::inferred;
    return;
  }
  // The fault itself is not known, as from CUPTI. Speculation shows only that its block was touched.
  const bool was_touched = move.cause == MigrationCause::fault;
  move.attribution =
      witness_.gpu_access(move.to_device, move.start_ns, {move.start_ns, move.start_ns},
                          move.range.rounded_out(was_touched ? process_.page_bytes() : kBlockBytes),
                          record::Client::unknown, was_touched ? Sighting::touched : Sighting::near_touch);
}

void Migrations::link_cpu_fault(const record::Migration& migration, Move& move) {
  const int64_t end_ns = std::clamp(migration.end_ns, move.start_ns, move.start_ns + kLongestMigrationNs);
  move.trigger = Trigger::cpu_fault;
  const Cause cause = faults_.cause_on_cpu(move.range, end_ns);
  if (cause.fault == nullptr) {
    move.attribution = residency_.taker(move.range.start);
    move.best_link = move.attribution ? Link::inferred : Link::not_recorded;
    return;
  }
  move.fault = cause.fault->id;
  move.attribution = cause.fault->attribution;
  move.best_link = cause.is_certain ? Link::exact : Link::inferred;
  move.site = cause.fault->line.site;
  move.range_id = cause.fault->range;
}

void Migrations::add_part(const record::Migration& migration, Move move) {
  const AllocationPtr& live = space_.at(move.range.start);
  move.allocation = live ? live->id : 0;
  if (move.cause == MigrationCause::prefetch_call) {
    link_prefetch(move);
  } else if (move.cause == MigrationCause::fault || move.cause == MigrationCause::speculation) {
    move.to_gpu ? link_gpu_fault(migration, move) : link_cpu_fault(migration, move);
  }
  if (const Allocation* lingering = lingering_allocation(move)) move.allocation = lingering->id;
  if (migration.address != 0) {
    // Pages that the driver moves of its own accord were taken by no launch.
    const AttributionPtr taker = !move.to_gpu || move.from_gpu ? nullptr
                                 : move.attribution            ? move.attribution
                                                               : witness_.prefetch({});
    const uint64_t evicted_bytes = residency_.move(move.range, side_after(move), taker);
    move.refetched_bytes = move.to_gpu ? evicted_bytes : 0;
  }
  groups_.add(move);
}

void Migrations::add(const record::Migration& migration) {
  const AddressRange whole =
      AddressRange::sized(migration.address, std::min(migration.bytes, kLargestMigrationBytes));
  Move move{.start_ns = migration.time_ns,
            .from_gpu = migration.from != record::kCpu,
            .to_gpu = migration.to != record::kCpu,
            .from_device = process_.device_of_processor(migration.from),
            .to_device = process_.device_of_processor(migration.to),
            .cause = migration.cause};
  int64_t copy_left_ns = std::clamp<int64_t>(migration.copy_ns, 0, kLongestMigrationNs);
  for (uint64_t start = whole.start; start < whole.end; start = move.range.end) {
    move.range = {start, migration.address == 0 ? whole.end : std::min(whole.end, space_.next_edge(start))};
    const double share = static_cast<double>(move.range.end - start) / static_cast<double>(whole.end - start);
    move.copy_ns = static_cast<int64_t>(share * static_cast<double>(copy_left_ns));
    copy_left_ns -= move.copy_ns;
    add_part(migration, move);
  }
}

}  // namespace uvmprof::analysis

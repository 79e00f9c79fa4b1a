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

// An allocation in the range that the launch was given, and that has been released since.
const Allocation* lingering_allocation(const Move& move) {
  if (move.trigger == Trigger::cpu_fault || !move.attribution || move.attribution->launches.size() != 1)
    return nullptr;
  const auto lingers = [&](const AllocationPtr& allocation) {
    return allocation && allocation->lingers() && allocation->range.overlaps(move.range);
  };
  const auto& faulted = move.attribution->allocations;
  if (const auto found = std::ranges::find_if(faulted, lingers); found != faulted.end()) return found->get();
  const auto& operands = move.attribution->launches.front().launch->operands;
  const auto* found = std::ranges::find_if(operands, lingers);
  return found != operands.end() ? found->get() : nullptr;
}

// Cuts what lies below `end` off the move, with its share of the time.
Move take_front(Move& move, uint64_t end) {
  Move front = move;
  front.range.end = end;
  const double share =
      static_cast<double>(end - move.range.start) / static_cast<double>(move.range.end - move.range.start);
  front.copy_ns = static_cast<int64_t>(share * static_cast<double>(move.copy_ns));
  front.refetched_bytes = std::min(move.refetched_bytes, end - move.range.start);
  move.range.start = end;
  move.copy_ns -= front.copy_ns;
  move.refetched_bytes -= front.refetched_bytes;
  return front;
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
  const AddressRange pages = move.range.rounded_out(process_.page_bytes());
  timeline_.prefetches(move.start_ns, pages, move.to_device, suspects_);
  // Between GPUs that are not peers, pages pass through the host.
  if (suspects_.empty() && !move.to_gpu) timeline_.prefetches(move.start_ns, pages, std::nullopt, suspects_);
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

void Migrations::link_fault(const record::Migration& migration, Move& move) {
  const std::optional<record::ProcessorIndex> waiter = faults_.waiting_for(migration, move.range);
  if (move.to_gpu) faults_.note_leaving_host(move.range, move.start_ns + move.copy_ns);
  const bool has_every_cpu_fault =
      process_.has_every_fault() && !process_.misses(record::EventKind::cpu_fault);
  if (waiter) {
    waiter == record::kCpu ? link_cpu_fault(migration, move) : link_gpu_fault(*waiter, move);
  } else if (move.to_gpu) {
    link_unknown_gpu_fault(move);
  } else if (!has_every_cpu_fault) {
    link_cpu_fault(migration, move);
  } else {
    move.best_link = Link::not_recorded;
  }
}

void Migrations::link_gpu_fault(record::ProcessorIndex processor, Move& move) {
  const Cause cause = faults_.cause_on_gpu(processor, move.range, move.start_ns + move.copy_ns);
  move.trigger = Trigger::gpu_fault;
  move.fault = cause.fault->id;
  move.attribution = cause.fault->attribution;
  move.best_link = cause.is_certain ? Link::exact : Link::inferred;
}

// As from CUPTI. Any GPU may have faulted, and speculation shows only that its block was touched.
void Migrations::link_unknown_gpu_fault(Move& move) {
  move.trigger = Trigger::gpu_fault;
  // The driver would have reported the fault, so its access counters may be the real cause.
  if (process_.has_every_fault()) move.best_link = Link::inferred;
  const bool was_touched = move.cause == MigrationCause::fault;
  move.attribution =
      witness_.gpu_access(0, move.start_ns, {move.start_ns, move.start_ns},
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
    link_fault(migration, move);
  }
  if (migration.address != 0) {
    // Pages that the driver moves of its own accord were taken by no launch.
    const AttributionPtr taker = !move.to_gpu || move.from_gpu ? nullptr
                                 : move.attribution            ? move.attribution
                                                               : witness_.prefetch({});
    const uint64_t evicted_bytes = residency_.move(move.range, side_after(move), taker);
    move.refetched_bytes = move.to_gpu ? evicted_bytes : 0;
  }
  add_to_groups(std::move(move));
}

void Migrations::add_to_groups(Move move) {
  if (const Allocation* lingering = lingering_allocation(move)) {
    if (move.range.start < lingering->range.start) groups_.add(take_front(move, lingering->range.start));
    Move inside = take_front(move, std::min(move.range.end, lingering->range.end));
    inside.allocation = lingering->id;
    groups_.add(inside);
  }
  if (move.range.start < move.range.end) groups_.add(move);
}

void Migrations::add(const record::Migration& migration) {
  const AddressRange whole =
      AddressRange::sized(migration.address, std::min(migration.bytes, kLargestMigrationBytes));
  Move move{.start_ns = migration.time_ns,
            .copy_ns = std::clamp<int64_t>(migration.copy_ns, 0, kLongestMigrationNs),
            .range = whole,
            .from_gpu = migration.from != record::kCpu,
            .to_gpu = migration.to != record::kCpu,
            .from_device = process_.device_of_processor(migration.from),
            .to_device = process_.device_of_processor(migration.to),
            .cause = migration.cause};
  while (move.range.start < whole.end) {
    const uint64_t edge = migration.address == 0 ? whole.end : space_.next_edge(move.range.start);
    add_part(migration, take_front(move, std::min(whole.end, edge)));
  }
}

}  // namespace uvmprof::analysis

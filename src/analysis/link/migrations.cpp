#include "analysis/link/migrations.hpp"

#include "record/clock.hpp"

namespace uvmprof::analysis {
namespace {

using record::MigrationCause;

// Only a damaged record says more.
constexpr uint64_t kLargestMigrationBytes = uint64_t{1} << 32;
constexpr int64_t kLongestMigrationNs = 1000 * record::kSecond;

// A migration that carries more allocations than this is a crowd.
constexpr size_t kMostCarried = 32;
// So many allocations of crowds are told apart before the idle ones begin to share parts.
constexpr size_t kMostSplitInCrowds = 25'000;

Direction direction_of(const record::Migration& migration) {
  const bool to_gpu = migration.to != record::kCpu;
  if (migration.from != record::kCpu) return to_gpu ? Direction::device_to_device : Direction::device_to_host;
  return to_gpu ? Direction::host_to_device : Direction::host_to_host;
}

void follow(const CausingFault& cause, MigrationPart& move) {
  move.has_fault = true;
  move.fault = cause.fault->id;
  move.origin = cause.fault->origin;
  move.origin.first_touch = false;
  move.best_link = cause.is_certain ? Link::exact : Link::inferred;
}

// Counts what comes back to a GPU that it has left.
void count_returned_bytes(MigrationPart& move) {
  if (move.allocation == nullptr) return;
  std::map<DeviceId, PageSet>& away = move.allocation->away_from;
  if (const auto left = away.find(move.route.to); left != away.end() && move.route.reaches_gpu()) {
    const PageSet back = left->second.extract(move.range);
    const auto bytes_of = [&](int64_t pages) {
      return std::min<uint64_t>(pages * kPageBytes, move.range.size());
    };
    move.returned_bytes = bytes_of(back.size());
    move.first_returned_bytes = bytes_of(back.count_missing_from(move.allocation->returned_pages));
    move.allocation->returned_pages.merge(back);
  }
  if (move.route.leaves_gpu() && move.cause != MigrationCause::eviction)
    away[move.route.from].insert(move.range);
}

Side side_after(const MigrationPart& move) {
  if (move.route.reaches_gpu()) return Side::gpu;
  return move.cause == MigrationCause::eviction ? Side::evicted : Side::host;
}

// An allocation in the range that the launch was given, and that has been released since.
Allocation* lingering_allocation(const MigrationPart& move) {
  if (move.origin.initiator == Initiator::cpu_fault || !move.origin.attribution ||
      move.origin.attribution->launches.size() != 1)
    return nullptr;
  const auto lingers = [&](const AllocationPtr& allocation) {
    return allocation && allocation->lingers() && allocation->range.overlaps(move.range);
  };
  const auto& faulted = move.origin.attribution->allocations;
  if (const auto found = std::ranges::find_if(faulted, lingers); found != faulted.end()) return found->get();
  const auto& operands = move.origin.attribution->launches.front().launch->operands;
  const auto* found = std::ranges::find_if(operands, lingers);
  return found != operands.end() ? found->get() : nullptr;
}

// Cuts what lies below `end` off the move, with its share of the time.
MigrationPart take_front(MigrationPart& move, uint64_t end) {
  MigrationPart front = move;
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
  const RunningLaunch one{&prefetch, true};
  residency_.fill_unseen({range.start, std::min(range.end, target->range.end)},
                         candidates_.prefetch({&one, 1}));
}

void Migrations::link_prefetch(MigrationPart& move) {
  // The driver rounds a prefetch outwards to whole pages.
  const AddressRange pages = move.range.rounded_out(process_.page_bytes());
  timeline_.prefetches(move.start_ns, pages, move.route.to, running_);
  // Between GPUs that are not peers, pages pass through the host.
  if (running_.empty() && !move.route.reaches_gpu())
    timeline_.prefetches(move.start_ns, pages, std::nullopt, running_);
  move.origin.initiator = Initiator::prefetch_call;
  move.origin.attribution = candidates_.prefetch(running_);
  if (running_.size() != 1) return;
  Launch& prefetch = *running_.front().launch;
  if (!prefetch.start_ns) {
    prefetch.start_ns = move.start_ns;
    timeline_.note_prefetching(prefetch, move.start_ns);
  }
  // The driver queues the copies faster than they run.
  prefetch.end_ns = std::max(prefetch.end_ns.value_or(0), move.start_ns) + move.copy_ns;
}

void Migrations::link_fault(const record::Migration& migration, MigrationPart& move) {
  const std::optional<record::ProcessorIndex> waiter = faults_.waiting_for(migration, move.range);
  if (move.route.reaches_gpu()) faults_.note_leaving_host(move.range, move.start_ns + move.copy_ns);
  const bool has_every_cpu_fault =
      process_.has_every_fault() && !process_.misses(record::EventKind::cpu_fault);
  if (waiter) {
    waiter == record::kCpu ? link_cpu_fault(migration, move) : link_gpu_fault(*waiter, move);
  } else if (move.route.reaches_gpu()) {
    link_unknown_gpu_fault(move);
  } else if (!has_every_cpu_fault) {
    link_cpu_fault(migration, move);
  } else {
    move.origin.initiator = Initiator::unseen_fault;
    move.best_link = Link::not_recorded;
  }
}

void Migrations::link_gpu_fault(record::ProcessorIndex processor, MigrationPart& move) {
  follow(faults_.cause_on_gpu(processor, move.range, move.start_ns + move.copy_ns), move);
}

// As from CUPTI. Any GPU may have faulted, and speculation shows only that its block was touched.
void Migrations::link_unknown_gpu_fault(MigrationPart& move) {
  move.origin.initiator = Initiator::gpu_fault;
  // The driver would have reported the fault, so its access counters may be the real cause.
  if (process_.has_every_fault()) move.best_link = Link::inferred;
  const bool was_touched = move.cause == MigrationCause::fault;
  move.origin.attribution = candidates_.gpu_access(
      {}, move.start_ns, {move.start_ns, move.start_ns},
      move.range.rounded_out(was_touched ? process_.page_bytes() : kBlockBytes), record::Client::unknown,
      was_touched ? AddressPrecision::exact_page : AddressPrecision::same_block);
}

void Migrations::link_cpu_fault(const record::Migration& migration, MigrationPart& move) {
  const int64_t end_ns = std::clamp(migration.end_ns, move.start_ns, move.start_ns + kLongestMigrationNs);
  const CausingFault cause = faults_.cause_on_cpu(move.range, end_ns);
  if (cause.fault != nullptr) return follow(cause, move);
  move.origin = {.initiator = Initiator::cpu_fault, .attribution = residency_.mover(move.range.start)};
  move.best_link = move.origin.attribution ? Link::inferred : Link::not_recorded;
}

void Migrations::add_part(const record::Migration& migration, MigrationPart move) {
  if (!move.spans_a_crowd) move.allocation = space_.at(move.range.start).get();
  if (move.allocation != nullptr && move.allocation->moves_to_follow > 0) --move.allocation->moves_to_follow;
  if (move.cause == MigrationCause::prefetch_call) {
    link_prefetch(move);
  } else if (move.cause == MigrationCause::fault || move.cause == MigrationCause::speculation) {
    link_fault(migration, move);
  } else if (move.cause != MigrationCause::unknown) {
    move.origin.initiator =
        move.cause == MigrationCause::eviction ? Initiator::eviction : Initiator::access_counters;
  }
  if (migration.address != 0) {
    // Pages that the driver moves of its own accord were taken by no launch.
    const AttributionPtr mover = !move.route.reaches_gpu() || move.route.leaves_gpu() ? nullptr
                                 : move.origin.attribution ? move.origin.attribution
                                                           : candidates_.prefetch({});
    const uint64_t evicted_bytes = residency_.move(move.range, side_after(move), mover);
    move.refetched_bytes = move.route.reaches_gpu() ? evicted_bytes : 0;
  }
  if (Allocation* lingering = lingering_allocation(move)) {
    if (move.range.start < lingering->range.start) add_to_transfers(take_front(move, lingering->range.start));
    MigrationPart inside = take_front(move, std::min(move.range.end, lingering->range.end));
    inside.allocation = lingering;
    inside.spans_a_crowd = false;
    add_to_transfers(std::move(inside));
  }
  if (move.range.start < move.range.end) add_to_transfers(std::move(move));
}

void Migrations::add_to_transfers(MigrationPart&& move) {
  count_returned_bytes(move);
  transfers_.add(move);
}

void Migrations::add(const record::Migration& migration) {
  const AddressRange whole =
      AddressRange::sized(migration.address, std::min(migration.bytes, kLargestMigrationBytes));
  MigrationPart move{.start_ns = migration.time_ns,
                     .copy_ns = std::clamp<int64_t>(migration.copy_ns, 0, kLongestMigrationNs),
                     .range = whole,
                     .route = {direction_of(migration), process_.device_of_processor(migration.from),
                               process_.device_of_processor(migration.to)},
                     .cause = migration.cause};
  if (whole.size() == 0) return;
  if (migration.address == 0 || space_.next_edge(whole.start) >= whole.end)
    return add_part(migration, std::move(move));

  const std::vector<AddressRange> crowds = crowds_in(whole);
  for (auto crowd = crowds.begin(); move.range.start < whole.end;) {
    const bool is_crowd = crowd != crowds.end() && crowd->start <= move.range.start;
    const uint64_t edge = is_crowd ? crowd++->end : space_.next_edge(move.range.start);
    MigrationPart part = take_front(move, std::min(whole.end, edge));
    part.spans_a_crowd = is_crowd;
    add_part(migration, std::move(part));
  }
}

// The runs of small allocations that are not in use, in order.
std::vector<AddressRange> Migrations::crowds_in(AddressRange range) {
  AllocationList carried;
  space_.overlapping(range, carried);
  if (carried.size() <= kMostCarried || (carried_in_crowds_ += carried.size()) <= kMostSplitInCrowds)
    return {};
  std::ranges::sort(carried, {}, [](const Allocation* allocation) { return allocation->range.start; });
  std::vector<AddressRange> crowds;
  bool continues = false;
  for (const Allocation* allocation : carried) {
    const bool is_idle = allocation->moves_to_follow == 0 && allocation->range.size() < process_.page_bytes();
    if (is_idle && !continues) crowds.push_back(allocation->range);
    if (is_idle) crowds.back().include(allocation->range);
    continues = is_idle;
  }
  return crowds;
}

}  // namespace uvmprof::analysis

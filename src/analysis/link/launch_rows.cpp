#include "analysis/link/launch_rows.hpp"

namespace uvmprof::analysis {
namespace {

constexpr size_t kMostRemembered = 1 << 16;
// Rejected and dangling launches are kept whatever the detail and the size cap, up to this many.
constexpr int64_t kMostWarnings = 10'000;

uint64_t pair_of(uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; }

}  // namespace

LaunchRows::Shape& LaunchRows::shape_of(const Launch& launch) {
  if (shapes_.size() == kMostRemembered) flush();
  const record::Work& work = launch.work;
  const auto key = key_of(launch.name, launch.device, launch.stream, launch.place.stack, launch.graph_node,
                          pair_of(launch.thread, launch.graph), pair_of(work.grid[0], work.block[0]),
                          pair_of(work.grid[1], work.block[1]), pair_of(work.grid[2], work.block[2]),
                          pair_of(static_cast<uint32_t>(work.kind), work.destination),
                          pair_of(launch.lacks_call, work.parameters != 0));
  return shapes_.obtain(key, [&] {
    Shape shape{process_.tables.launch_shapes.next_id(), launch};
    shape.first.pointers.clear();
    shape.first.operands = {};
    return shape;
  });
}

Id LaunchRows::argument_set(const Launch& launch, bool keep_unresolved) {
  const auto is_kept = [&](const Pointer& pointer) { return pointer.allocation || keep_unresolved; };
  key_.clear();
  for (const Pointer& pointer : launch.pointers) {
    if (!is_kept(pointer)) continue;
    const Id allocation = pointer.allocation ? pointer.allocation->id : 0;
    key_.insert(key_.end(), {pointer.word.value, pair_of(pointer.slot(), pointer.word.parameter_bytes),
                             static_cast<uint64_t>(pointer.dangling ? -allocation : allocation)});
  }
  if (key_.empty()) return 0;
  if (argument_sets_.size() == kMostRemembered) argument_sets_.clear();
  Id& id = argument_sets_.obtain(key_, [] { return Id{0}; });
  if (id != 0) return id;
  id = process_.tables.argument_sets.append();
  for (const Pointer& pointer : launch.pointers) {
    if (!is_kept(pointer)) continue;
    if (pointer.allocation) pointer.allocation->has_row_for_sure = true;
    process_.tables.arguments.add(
        id, pointer.word.index, pointer.word.offset, pointer.word.parameter_bytes, pointer.word.value,
        unless_zero(pointer.allocation ? pointer.allocation->id : 0), pointer.dangling);
  }
  return id;
}

void LaunchRows::write(Launch& launch, bool is_last_word) {
  const bool is_suspect = is_last_word && !launch.done_ns;
  const bool warns = launch.rejected || std::any_of(launch.pointers.begin(), launch.pointers.end(),
                                                    [](const Pointer& pointer) { return pointer.dangling; });
  const bool is_needed = is_suspect || launch.was_candidate || (warns && warnings_kept_++ < kMostWarnings);
  // The driver makes copies of its own, which matter only as rivals.
  const bool is_drivers_own = launch.lacks_call && !launch.is(record::LaunchKind::kernel);
  if (!is_needed && (!launch.in_window || is_drivers_own)) return;
  if (launch.lacks_call) process_.doubts.add(record::DoubtKind::nameless_work);

  Shape& shape = shape_of(launch);
  shape.launches += launch.rejected ? 0 : 1;
  if (launch.start_ns && launch.end_ns) {
    ++shape.timed_launches;
    if (!launch.shares_times) shape.duration_ns += *launch.end_ns - *launch.start_ns;
  }
  if (!is_needed && (process_.keeps_only_crash_evidence() || !process_.take_event_row())) return;
  launch.has_row = true;
  Tables& tables = process_.tables;
  const record::Work& work = launch.work;
  tables.launches.add(launch.id, shape.id, tables.time(launch.call_ns), tables.time(launch.start_ns),
                      tables.time(launch.end_ns), tables.time(launch.done_ns), launch.rejected,
                      unless_zero(launch.range), unless_zero(work.address), unless_zero(work.source),
                      unless_zero(work.bytes), unless_zero(argument_set(launch, is_suspect)));
}

void LaunchRows::flush() {
  for (const auto& [key, shape] : std::exchange(shapes_, {})) {
    const Launch& launch = shape.first;
    const record::Work& work = launch.work;
    const bool is_kernel = launch.is(record::LaunchKind::kernel);
    const auto size = [&](uint32_t count) {
      return only_if(is_kernel && work.block[0] + work.grid[0] != 0, count);
    };
    const char* destination = work.destination == record::kHost ? "cpu" : "gpu";
    // An ordinal that was refused names no device.
    const Id to_device = launch.rejected ? 0 : process_.device(work.destination);
    process_.tables.launch_shapes.add(
        shape.id, process_.id, record::word(work.kind), unless_zero(launch.name), unless_zero(launch.device),
        unless_zero(launch.stream), unless_zero(launch.thread), unless_zero(launch.place.stack),
        unless_zero(launch.place.site), size(work.grid[0]), size(work.grid[1]), size(work.grid[2]),
        size(work.block[0]), size(work.block[1]), size(work.block[2]), unless_zero(launch.graph),
        only_if(launch.graph_node != 0, static_cast<uint32_t>(launch.graph_node)),
        launch.is(record::LaunchKind::prefetch) ? destination : nullptr, unless_zero(to_device),
        work.parameters != 0, shape.launches, shape.timed_launches, shape.duration_ns, launch.lacks_call);
  }
}

}  // namespace uvmprof::analysis

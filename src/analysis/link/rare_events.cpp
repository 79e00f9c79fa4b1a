#include "analysis/link/rare_events.hpp"

namespace uvmprof::analysis {
namespace {

using profile::PagingEventKind;
using record::PagingKind;

// The first few explain a crash, and the rest only repeat it.
constexpr int64_t kMostFatalFaults = 10'000;

Processor side(record::ProcessorIndex processor) {
  return processor == record::kCpu ? Processor::cpu : Processor::gpu;
}

}  // namespace

void RareEvents::write(const record::PagingEvent& event, PagingEventKind kind,
                       std::optional<int64_t> end_ns) {
  const AddressRange range = AddressRange::sized(event.address, std::max(event.bytes, process_.page_bytes()));
  std::vector<Allocation*> allocations;
  space_.overlapping(range, allocations);
  const bool is_remote_map = event.kind == PagingKind::remote_map;
  for (Allocation* allocation : allocations) allocation->reachable_in_place |= is_remote_map;
  if (!process_.take_event_row()) return;
  profile::Tables& tables = process_.tables;
  tables.paging_events.add(
      {.process_id = process_.id,
       .kind = kind,
       .start_ns = tables.time(event.time_ns),
       .end_ns = tables.time(end_ns),
       .processor = only_if(kind != PagingEventKind::thrashing, side(event.processor)),
       .device_id = process_.device_of_processor(event.processor),
       .cause = only_if(is_remote_map, event.cause),
       .address = range.start,
       .bytes = range.size(),
       .allocation_id = allocations.size() == 1 ? allocations.front()->id : AllocationId()});
}

void RareEvents::add(const record::PagingEvent& event) {
  if (event.kind == PagingKind::thrashing) return write(event, PagingEventKind::thrashing, std::nullopt);
  if (event.kind == PagingKind::remote_map) return write(event, PagingEventKind::remote_map, std::nullopt);
  const bool ends = event.kind == PagingKind::throttle_end;
  if (const auto started = throttled_.extract({event.processor, event.address})) {
    write(started.mapped(), PagingEventKind::throttling, only_if(ends, event.time_ns));
  }
  if (!ends) throttled_[{event.processor, event.address}] = event;
}

void RareEvents::add(const record::FatalFault& fault) {
  if (++fatal_faults_ > kMostFatalFaults) return;
  process_.tables.fatal_faults.add({.process_id = process_.id,
                                    .time_ns = process_.tables.time(fault.time_ns),
                                    .processor = side(fault.processor),
                                    .device_id = process_.device_of_processor(fault.processor),
                                    .address = fault.address,
                                    .access = fault.access,
                                    .reason = fault.reason,
                                    .fault_type = fault.fault_type});
}

void RareEvents::add(const record::Signal& signal, std::span<const uint64_t> stack) {
  const Place place = process_.code.place_of_signal(stack);
  process_.tables.signals.add({.process_id = process_.id,
                               .time_ns = process_.tables.time(signal.time_ns),
                               .signal = signal.number,
                               .code = signal.code,
                               .address = signal.address,
                               .access = signal.access,
                               .thread_id = unless_zero(signal.thread),
                               .stack_id = place.stack,
                               .site_id = place.site});
}

void RareEvents::add(const record::CallFailed& call, std::span<const record::CallArgument> arguments,
                     LaunchId launch) {
  FailedCall& failed = failed_calls_[key_of(process_.code.name(call.api), call.code, call.stack)];
  if (failed.repeats++ > 0) return;
  failed = {process_.tables.failed_calls.next_id(), call, launch, 1};
  for (size_t position = 0; position < arguments.size(); ++position) {
    const record::CallArgument& argument = arguments[position];
    // Anything else that the word may be is the program's own data.
    const bool points_at_pointer = space_.at(argument.pointee) || space_.ended_at(argument.pointee);
    process_.tables.failed_call_arguments.add({.call_id = failed.id,
                                               .position = position,
                                               .name = process_.code.text(argument.name),
                                               .value = argument.value,
                                               .is_pointer = argument.is_pointer != 0,
                                               .pointee = only_if(points_at_pointer, argument.pointee)});
  }
}

// A later snapshot, being nearer the crash, replaces what it overlaps.
void RareEvents::define(const record::HostMapping& mapping) {
  if (mapping.end <= mapping.start) return;
  auto first = mappings_.upper_bound(mapping.start);
  if (first != mappings_.begin() && std::prev(first)->second.end > mapping.start) --first;
  mappings_.erase(first, mappings_.lower_bound(mapping.end));
  mappings_[mapping.start] = mapping;
}

void RareEvents::finish() {
  profile::Tables& tables = process_.tables;
  for (const auto& [key, started] : throttled_) write(started, PagingEventKind::throttling, std::nullopt);
  for (const auto& [key, failed] : failed_calls_) {
    const record::CallFailed& call = failed.first;
    const Place place = process_.code.place(call.stack);
    tables.failed_calls.add({.id = failed.id,
                             .process_id = process_.id,
                             .time_ns = tables.time(call.time_ns),
                             .api = process_.code.text(call.api),
                             .code = call.code,
                             .error = process_.code.text(call.error),
                             .repeats = failed.repeats,
                             .thread_id = unless_zero(call.thread),
                             .stack_id = place.stack,
                             .site_id = place.site,
                             .launch_id = failed.launch});
  }
  for (const auto& [start, mapping] : mappings_) {
    tables.host_mappings.add({.process_id = process_.id,
                              .start_address = start,
                              .end_address = mapping.end,
                              .kind = mapping.kind,
                              .path = unless_empty(process_.code.text(mapping.path))});
  }
  if (fatal_faults_ > kMostFatalFaults) {
    process_.coverage.define(record::CoverageReport{static_cast<uint64_t>(fatal_faults_ - kMostFatalFaults),
                                                    record::EventKind::fatal_fault, record::Coverage::lossy});
  }
}

}  // namespace uvmprof::analysis

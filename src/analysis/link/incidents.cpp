#include "analysis/link/incidents.hpp"

namespace uvmprof::analysis {
namespace {

using record::PagingKind;
using record::word;

// The first few explain a crash, and the rest are echoes.
constexpr int64_t kMostFatalFaults = 10'000;

const char* side(record::ProcessorIndex processor) { return processor == record::kCpu ? "cpu" : "gpu"; }

}  // namespace

void Incidents::write(const record::PagingEvent& event, const char* kind, std::optional<int64_t> end_ns) {
  const AddressRange range = AddressRange::sized(event.address, std::max(event.bytes, process_.page_bytes()));
  std::vector<Allocation*> allocations;
  space_.overlapping(range, allocations);
  const bool is_remote_map = event.kind == PagingKind::remote_map;
  for (Allocation* allocation : allocations) allocation->reachable_in_place |= is_remote_map;
  if (!process_.take_event_row()) return;
  Tables& tables = process_.tables;
  tables.paging_events.append(process_.id, kind, tables.time(event.time_ns), tables.time(end_ns),
                              event.kind == PagingKind::thrashing ? nullptr : side(event.processor),
                              unless_zero(process_.device_of_processor(event.processor)),
                              is_remote_map ? word(event.cause) : nullptr, range.start,
                              range.end - range.start,
                              unless_zero(allocations.size() == 1 ? allocations.front()->id : 0));
}

void Incidents::add(const record::PagingEvent& event) {
  if (event.kind == PagingKind::thrashing || event.kind == PagingKind::remote_map) {
    write(event, word(event.kind), std::nullopt);
    return;
  }
  const bool ends = event.kind == PagingKind::throttle_end;
  if (const auto started = throttled_.extract({event.processor, event.address})) {
    write(started.mapped(), "throttling", only_if(ends, event.time_ns));
  }
  if (!ends) throttled_[{event.processor, event.address}] = event;
}

void Incidents::add(const record::FatalFault& fault) {
  if (++fatal_faults_ > kMostFatalFaults) return;
  process_.tables.fatal_faults.append(process_.id, process_.tables.time(fault.time_ns), side(fault.processor),
                                      unless_zero(process_.device_of_processor(fault.processor)),
                                      fault.address, word(fault.access), word(fault.reason),
                                      fault.fault_type);
}

void Incidents::add(const record::Signal& signal, std::span<const uint64_t> stack) {
  const Place place = process_.code.place_of_signal(stack);
  process_.tables.signals.add(process_.id, process_.tables.time(signal.time_ns), signal.number, signal.code,
                              signal.address, word(signal.access), unless_zero(signal.thread),
                              unless_zero(place.stack), unless_zero(place.site));
}

void Incidents::add(const record::CallFailed& call, std::span<const record::CallArgument> arguments,
                    Id launch) {
  FailedCall& failed = failed_calls_[key_of(process_.code.name(call.api), call.code, call.stack)];
  if (failed.repeats++ > 0) return;
  failed = {process_.tables.failed_calls.next_id(), call, launch, 1};
  for (size_t position = 0; position < arguments.size(); ++position) {
    const record::CallArgument& argument = arguments[position];
    // Anything else that the word may be is the program's own data.
    const bool points_at_pointer = space_.at(argument.pointee) || space_.ended_at(argument.pointee);
    process_.tables.failed_call_arguments.add(failed.id, position, process_.code.text(argument.name),
                                              argument.value, argument.is_pointer != 0,
                                              only_if(points_at_pointer, argument.pointee));
  }
}

// A later snapshot, being nearer the crash, replaces what it overlaps.
void Incidents::define(const record::HostMapping& mapping) {
  if (mapping.end <= mapping.start) return;
  auto first = mappings_.upper_bound(mapping.start);
  if (first != mappings_.begin() && std::prev(first)->second.end > mapping.start) --first;
  mappings_.erase(first, mappings_.lower_bound(mapping.end));
  mappings_[mapping.start] = mapping;
}

void Incidents::finish() {
  Tables& tables = process_.tables;
  for (const auto& [key, started] : throttled_) write(started, "throttling", std::nullopt);
  for (const auto& [key, failed] : failed_calls_) {
    const record::CallFailed& call = failed.first;
    const Place place = process_.code.place(call.stack);
    tables.failed_calls.add(failed.id, process_.id, tables.time(call.time_ns), process_.code.text(call.api),
                            call.code, process_.code.text(call.error), failed.repeats,
                            unless_zero(call.thread), unless_zero(place.stack), unless_zero(place.site),
                            unless_zero(failed.launch));
  }
  for (const auto& [start, mapping] : mappings_) {
    tables.host_mappings.add(process_.id, start, mapping.end, word(mapping.kind),
                             unless_empty(process_.code.text(mapping.path)));
  }
  if (fatal_faults_ > kMostFatalFaults) {
    process_.coverage.define(record::CoverageReport{static_cast<uint64_t>(fatal_faults_ - kMostFatalFaults),
                                                    record::EventKind::fatal_fault, record::Coverage::lossy});
  }
}

}  // namespace uvmprof::analysis

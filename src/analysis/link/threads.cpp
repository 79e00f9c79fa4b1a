#include "analysis/link/threads.hpp"

namespace uvmprof::analysis {

void Threads::begin_range(const record::RangeBegin& begun) {
  if (process_.keeps_only_crash_evidence()) return;
  std::vector<OpenRange>& open = threads_[begun.thread].open_ranges;
  const NameId name = process_.code.name(begun.name);
  const RangeId parent = open.empty() ? RangeId() : open.back().id;
  open.push_back({process_.tables.ranges.next_id(), parent, name, ++iterations_[name], begun.thread,
                  begun.time_ns, begun.handle});
  if (begun.handle != 0) handle_threads_[begun.handle] = begun.thread;
}

void Threads::end_range(const record::RangeEnd& ended) {
  // A range with a handle may be ended by any thread.
  const auto owner = handle_threads_.extract(ended.handle);
  std::vector<OpenRange>& open = threads_[owner ? owner.mapped() : ended.thread].open_ranges;
  const auto found = std::find_if(open.rbegin(), open.rend(),
                                  [&](const OpenRange& range) { return range.handle == ended.handle; });
  if (found == open.rend()) return;
  write(*found, ended.time_ns);
  open.erase(std::prev(found.base()));
}

RangeId Threads::range(uint32_t thread) const {
  if (iterations_.empty()) return {};
  for (const uint32_t candidate : {thread, process_.main_thread()}) {
    const auto found = threads_.find(candidate);
    if (found != threads_.end() && !found->second.open_ranges.empty())
      return found->second.open_ranges.back().id;
  }
  return {};
}

void Threads::note_call(uint32_t thread, Place place) { note_copy(thread, place, {}, {}); }

void Threads::note_copy(uint32_t thread, Place place, AddressRange destination, AddressRange source) {
  if (!place.site) return;
  Thread& state = threads_[thread];
  state.last_site = place.site;
  state.destination = destination;
  state.source = source;
  last_active_ = thread;
}

HostLine Threads::line_of(const record::CpuFault& fault) {
  const Place place = fault.stack != record::StackId{} ? process_.code.place(fault.stack)
                                                       : process_.code.place_of_instruction(fault.pc);
  if (place.site) {
    note_call(fault.thread, place);
    return {place.stack, place.site, LineLink::exact};
  }
  // The fault is inside a library. CUPTI's records name no thread, and a worker may never have been seen.
  const Thread& own = threads_[fault.thread];
  const bool is_known = fault.thread != 0 && own.last_site;
  const Thread& nearest = is_known ? own : threads_[last_active_];
  const AddressRange page = AddressRange::sized(fault.address, process_.page_bytes());
  const bool in_its_copy = is_known && (own.destination.overlaps(page) || own.source.overlaps(page));
  return {place.stack, nearest.last_site,
          in_its_copy         ? LineLink::exact
          : nearest.last_site ? LineLink::approximate
                              : LineLink::none};
}

void Threads::write(const OpenRange& range, std::optional<int64_t> end_ns) {
  profile::Tables& tables = process_.tables;
  tables.ranges.add({.id = range.id,
                     .process_id = process_.id,
                     .parent_id = range.parent,
                     .name_id = range.name,
                     .iteration = range.iteration,
                     .thread_id = unless_zero(range.thread),
                     .start_ns = tables.time(range.start_ns),
                     .end_ns = tables.time(end_ns)});
}

void Threads::finish() {
  for (const auto& [number, thread] : std::exchange(threads_, {})) {
    for (const OpenRange& range : thread.open_ranges) write(range, std::nullopt);
  }
}

}  // namespace uvmprof::analysis

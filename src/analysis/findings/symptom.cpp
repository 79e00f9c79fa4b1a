// The rules. Each move of a buffer is put down to one symptom at most, so costs are not counted twice.
#include "analysis/findings/symptom.hpp"

#include <set>

#include "analysis/clues/signature.hpp"
#include "analysis/clues/source_text.hpp"
#include "analysis/findings/round_trips.hpp"
#include "analysis/findings/writers.hpp"

namespace uvmprof::analysis::findings {
namespace {

// One slow visit must not outweigh the many of the kernel or host line that is really to blame.
const Visit* typical(const std::vector<const Visit*>& visits, bool to_gpu) {
  std::map<int64_t, Tally> by_place;
  for (const Visit* visit : visits) {
    if ((visit->to_device_id != 0) == to_gpu) by_place[to_gpu ? visit->shape_id : visit->site_id].add(*visit);
  }
  return std::ranges::max_element(by_place, {}, [](const auto& entry) { return entry.second.cost_ns; })
      ->second.costliest;
}

Symptom symptom_of(FindingKind kind, const Buffer& buffer, const std::vector<const Visit*>& visits) {
  Symptom symptom{.kind = kind, .buffer = &buffer};
  for (const Visit* visit : visits) (visit->to_device_id != 0 ? symptom.to_gpu : symptom.to_host).add(*visit);
  if (symptom.to_gpu.visits > 2) symptom.to_gpu.costliest = typical(visits, true);
  if (symptom.to_host.visits > 2) symptom.to_host.costliest = typical(visits, false);
  symptom.cost_ns = symptom.to_gpu.cost_ns + symptom.to_host.cost_ns;
  return symptom;
}

class Rules {
 public:
  explicit Rules(store::Catalog& catalog) : catalog_(catalog) {}

  void examine(const Buffer& buffer) {
    note_first_touches(buffer);
    note_unsynchronized(buffer);
    if (!is_used(buffer)) return;
    const RoundTrips trips = find_round_trips(buffer.visits);
    if (trips.count > 0) {
      note_round_trips(buffer, trips);
    } else if (buffer.thrashing().detections > 0 && trips.others.empty()) {
      note_thrashing_without_migrations(buffer);
    }
    note_one_way_moves(buffer, trips.others);
  }

  std::deque<Symptom> finish() && {
    pair_neighbours();
    std::erase_if(symptoms_, [](const Symptom& symptom) { return symptom.buffer == nullptr; });
    return std::move(symptoms_);
  }

 private:
  void note(FindingKind kind, const Buffer& buffer, const std::vector<const Visit*>& visits) {
    if (!visits.empty()) symptoms_.push_back(symptom_of(kind, buffer, visits));
  }

  void note_first_touches(const Buffer& buffer) {
    std::vector<const Visit*> visits;
    for (const Visit& visit : buffer.first_touches) visits.push_back(&visit);
    if (visits.empty()) return;
    const Symptom symptom = symptom_of(FindingKind::first_touch, buffer, visits);
    // A prefetch would fill all of a buffer that is used only here and there, which is no fix.
    const bool is_sparse =
        symptom.to_gpu.faults > 0 && symptom.to_gpu.faults * kBlockBytes * 4 < symptom.to_gpu.moved.size();
    if (!is_sparse) symptoms_.push_back(symptom);
  }

  // Another tool's trace may have left the waits out, which would make every access look too early.
  bool knows_waits(int64_t process_id) {
    if (catalog_.process(process_id).source != "imported") return true;
    const auto [entry, is_new] = has_waits_.try_emplace(process_id);
    if (is_new)
      entry->second = catalog_.database()
                          .integer("SELECT 1 FROM _synchronizations WHERE process_id = ?", process_id)
                          .has_value();
    return entry->second;
  }

  void note_unsynchronized(const Buffer& buffer) {
    if (buffer.unsynchronized.empty() || !knows_waits(buffer.process_id)) return;
    std::map<int64_t, std::vector<const Visit*>> by_line;
    for (const Visit& visit : buffer.unsynchronized) by_line[visit.site_id].push_back(&visit);
    for (const auto& [site_id, visits] : by_line)
      note(FindingKind::unsynchronized_host_access, buffer, visits);
  }

  std::vector<const store::Argument*> pointers_given(int64_t launch_id, const Buffer& buffer) {
    std::vector<const store::Argument*> pointers;
    for (const store::Argument& argument : catalog_.arguments(catalog_.launch(launch_id).argument_set_id)) {
      if (argument.allocation_id == buffer.id) pointers.push_back(&argument);
    }
    return pointers;
  }

  // A buffer that only moves because it lies near another is not to blame.
  bool is_used(const Buffer& buffer) {
    const int64_t page_bytes = catalog_.process(buffer.process_id).page_bytes;
    const auto shows_use = [&](const Visit& visit) {
      return visit.certainty != Certainty::no_faults || (visit.demanded && visit.moved.size() >= page_bytes);
    };
    if (std::ranges::any_of(buffer.visits, shows_use)) return true;
    const auto upload = std::ranges::find(buffer.visits, Mover::gpu_fault, &Visit::mover);
    return upload != buffer.visits.end() && !pointers_given(upload->launch_id, buffer).empty();
  }

  bool takes_as_const(int64_t launch_id, const Buffer& buffer) {
    const std::vector<const store::Argument*> pointers = pointers_given(launch_id, buffer);
    return !pointers.empty() && std::ranges::all_of(pointers, [&](const store::Argument* pointer) {
      return parameter_type(catalog_.launch(launch_id).name, pointer->parameter)
          .value_or(ParameterType{})
          .points_to_const;
    });
  }

  // The store that follows a faulting load is usually on the same line or just below.
  bool line_updates(int64_t site_id, const Buffer& buffer) {
    const store::Site& site = catalog_.site(site_id);
    nearby_lines_.bind(site.file, site.line).step();
    return updates_in_place(site.source_text + "\n" + nearby_lines_.text(0),
                            catalog_.allocation(buffer.id).name);
  }

  // The driver maps a page writable even after a read fault, so `x[i] += 1` shows no write. Only the kernel's
  // signature and the host's source can tell that from a lookup.
  void judge_writes(const RoundTrips& trips, Symptom& cycle) {
    std::set<int64_t> shapes;
    std::set<int64_t> sites;
    bool kernels_only_read = true;
    bool host_updates = false;
    bool has_unread_line = false;
    bool gpu_wrote = false;
    const Visit* first_upload = nullptr;
    for (const Visit* leg : trips.legs) {
      if (leg->mover == Mover::cpu_fault && sites.insert(leg->site_id).second) {
        has_unread_line |= leg->is_approximate;
        host_updates |= !leg->is_approximate && line_updates(leg->site_id, *cycle.buffer);
      }
      // A kernel that fills a table once does not make it less of a table.
      if (leg->mover != Mover::gpu_fault) continue;
      if (first_upload == nullptr) {
        first_upload = leg;
        continue;
      }
      gpu_wrote |= leg->wrote;
      if (shapes.insert(leg->shape_id).second)
        kernels_only_read &= takes_as_const(leg->launch_id, *cycle.buffer);
    }
    cycle.host_only_reads = cycle.to_host.faults > 0 && !cycle.to_host.wrote && !host_updates;
    const bool host_may_write = cycle.to_host.visits > 0 && (!cycle.host_only_reads || has_unread_line);
    if (host_may_write || gpu_wrote || shapes.empty() || !kernels_only_read) return;
    const Range period{catalog_.launch(first_upload->launch_id).call_ns, trips.legs.back()->time.high};
    if (is_only_read_by_gpus(catalog_, *cycle.buffer, period)) cycle.kind = FindingKind::read_mostly;
  }

  void note_round_trips(const Buffer& buffer, const RoundTrips& trips) {
    Symptom cycle = symptom_of(FindingKind::ping_pong, buffer, trips.legs);
    cycle.round_trips = trips.count;
    cycle.trip_bytes = trips.distinct_bytes;
    const Thrashing& thrashing = buffer.thrashing();
    if (cycle.to_gpu.worst().mover == Mover::prefetch && cycle.to_host.worst().mover != Mover::cpu_fault) {
      cycle.kind = FindingKind::wasted_prefetch;
    } else {
      judge_writes(trips, cycle);
    }
    const bool mostly_thrashes =
        thrashing.flagged_bytes * 2 >= trips.distinct_bytes || thrashing.throttled_ns * 2 >= cycle.cost_ns;
    if (cycle.kind == FindingKind::ping_pong && thrashing.detections > 0 && mostly_thrashes) {
      cycle.kind = FindingKind::thrashing;
      cycle.cost_ns += throttled_ns(thrashing);
    }
    symptoms_.push_back(cycle);
  }

  // Pages are throttled side by side, so the sum can exceed the time that passed.
  static int64_t throttled_ns(const Thrashing& thrashing) {
    return std::min(thrashing.throttled_ns, thrashing.time.size());
  }

  void note_thrashing_without_migrations(const Buffer& buffer) {
    std::vector<const Visit*> visits;
    for (const Visit& visit : buffer.visits) {
      if (visit.time.low <= buffer.thrashing().time.high && visit.time.high >= buffer.thrashing().time.low)
        visits.push_back(&visit);
    }
    symptoms_.push_back(symptom_of(FindingKind::thrashing, buffer, visits));
    symptoms_.back().cost_ns += throttled_ns(buffer.thrashing());
  }

  // Whether the pages went back to the host before anything was launched that could use them.
  bool is_undone(int64_t process_id, const Visit& prefetch, const Visit& next) {
    if (prefetch.mover != Mover::prefetch || prefetch.to_device_id == 0 || prefetch.launch_id == 0 ||
        next.to_device_id != 0 || next.bytes * 2 < prefetch.bytes || !next.moved.meets(prefetch.moved)) {
      return false;
    }
    const auto [calls, is_new] = work_calls_.try_emplace(process_id);
    if (is_new) {
      for (work_.bind(process_id); work_.step();) calls->second.push_back(work_.integer(0));
    }
    const auto first = std::ranges::upper_bound(calls->second, catalog_.launch(prefetch.launch_id).call_ns);
    return first == calls->second.end() || *first > next.time.high;
  }

  void note_one_way_moves(const Buffer& buffer, const std::vector<const Visit*>& visits) {
    std::map<FindingKind, std::vector<const Visit*>> by_kind;
    for (size_t index = 0; index < visits.size(); ++index) {
      const Visit& visit = *visits[index];
      if (is_refetch(visit)) {
        by_kind[FindingKind::eviction_churn].push_back(&visit);
      } else if (index + 1 < visits.size() && is_undone(buffer.process_id, visit, *visits[index + 1])) {
        by_kind[FindingKind::wasted_prefetch].push_back(&visit);
        by_kind[FindingKind::wasted_prefetch].push_back(visits[++index]);
      } else if (visit.mover != Mover::prefetch) {
        by_kind[visit.mover == Mover::gpu_fault ? FindingKind::upload_by_fault
                                                : FindingKind::readback_by_fault]
            .push_back(&visit);
      }
    }
    // Prefetching what does not fit would only evict more.
    if (by_kind.contains(FindingKind::eviction_churn)) by_kind.erase(FindingKind::upload_by_fault);
    for (const auto& [kind, of_kind] : by_kind) note(kind, buffer, of_kind);
  }

  bool gpu_may_use(const Symptom& cycle) {
    const int64_t launch_id = cycle.to_gpu.worst().launch_id;
    return cycle.to_gpu.certainty != Certainty::no_faults ||
           !pointers_given(launch_id, *cycle.buffer).empty();
  }

  // A buffer that only a GPU is seen to use takes over the round trips of its neighbours that only the host
  // uses.
  void pair_neighbours() {
    using Block = std::pair<int64_t, int64_t>;
    std::multimap<Block, Symptom*> host_only;
    std::vector<Symptom*> gpu_only;
    for (Symptom& cycle : symptoms_) {
      if (cycle.round_trips == 0 || cycle.kind == FindingKind::wasted_prefetch ||
          cycle.trip_bytes > kBlockBytes)
        continue;
      if (gpu_may_use(cycle)) {
        if (cycle.to_host.certainty != Certainty::certain) gpu_only.push_back(&cycle);
      } else if (cycle.to_host.certainty != Certainty::no_faults) {
        host_only.emplace(Block{cycle.buffer->process_id, cycle.to_host.moved.low / kBlockBytes}, &cycle);
      }
    }
    for (Symptom* cycle : gpu_only) {
      auto [entry, end] =
          host_only.equal_range({cycle->buffer->process_id, cycle->to_gpu.moved.low / kBlockBytes});
      while (entry != end && entry->second->buffer->life.low < cycle->buffer->life.high) {
        if (!entry->second->buffer->life.meets(cycle->buffer->life)) {
          ++entry;
          continue;
        }
        take_over(*cycle, *entry->second);
        entry = host_only.erase(entry);
      }
    }
  }

  static void take_over(Symptom& cycle, Symptom& neighbour) {
    cycle.kind = FindingKind::shared_page;
    cycle.neighbours.push_back(neighbour.buffer);
    cycle.cost_ns += neighbour.to_gpu.cost_ns + neighbour.to_host.cost_ns;
    // A fault on a shared page was counted for each buffer on it.
    const int64_t host_faults = std::max(cycle.to_host.faults, neighbour.to_host.faults);
    cycle.to_gpu.bytes += neighbour.to_gpu.bytes;
    cycle.to_host.add(neighbour.to_host);
    cycle.to_host.faults = host_faults;
    neighbour.buffer = nullptr;
  }

  store::Catalog& catalog_;
  store::Statement nearby_lines_ = catalog_.database().prepare(
      "SELECT group_concat(text, ' ') FROM _source_lines WHERE file = ?1 AND line BETWEEN ?2 + 1 AND ?2 + 2");
  store::Statement work_ = catalog_.database().prepare(
      "SELECT call_ns FROM launches WHERE process_id = ? AND kind != 'prefetch' ORDER BY id");
  std::map<int64_t, std::vector<int64_t>> work_calls_;  // by process
  std::map<int64_t, bool> has_waits_;                   // likewise
  std::deque<Symptom> symptoms_;
};

}  // namespace

std::deque<Symptom> find_symptoms(store::Catalog& catalog, const std::map<int64_t, Buffer>& buffers) {
  Rules rules(catalog);
  for (const auto& [id, buffer] : buffers) rules.examine(buffer);
  return std::move(rules).finish();
}

}  // namespace uvmprof::analysis::findings

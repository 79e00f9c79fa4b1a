#include "analysis/findings/traffic.hpp"

#include <tuple>

#include "analysis/clues/source_text.hpp"
#include "analysis/files.hpp"
#include "store/named_row.hpp"

namespace uvmprof::analysis::findings {
namespace {

// Columns in order, since these loops run once for every group.
class Columns {
 public:
  Columns(const store::Statement& statement, int first) : statement_(statement), position_(first) {}
  int64_t next() { return statement_.integer(position_++); }
  bool flag() { return next() != 0; }

 private:
  const store::Statement& statement_;
  int position_;
};

auto identity(const Visit& visit) {
  return std::tie(visit.launch_id, visit.mover, visit.site_id, visit.to_device_id);
}

void absorb(Visit& visit, const Visit& part) {
  visit.certainty = std::max(visit.certainty, part.certainty);
  visit.wrote |= part.wrote;
  visit.is_approximate |= part.is_approximate;
  visit.demanded |= part.demanded;
  visit.from_device_id = std::max(visit.from_device_id, part.from_device_id);
  visit.stack_id = std::max(visit.stack_id, part.stack_id);
  visit.faults += part.faults;
  visit.service_ns += part.service_ns;
  visit.bytes += part.bytes;
  visit.refetched_bytes += part.refetched_bytes;
  visit.copy_ns += part.copy_ns;
  visit.time.cover(part.time);
  visit.moved.cover(part.moved);
}

void add(std::vector<Visit>& visits, const Visit& part) {
  if (visits.empty() || identity(visits.back()) != identity(part)) return visits.push_back(part);
  absorb(visits.back(), part);
}

// A host that polls takes its pages back while the kernel runs, so the kernel's visit has to come after.
int64_t turn_ns(const Visit& visit) { return visit.to_device_id != 0 ? visit.time.high : visit.time.low; }

void join_parts(std::vector<Visit>& visits) {
  if (!std::ranges::is_sorted(visits, {}, identity)) std::ranges::stable_sort(visits, {}, identity);
  size_t whole = 0;
  for (const Visit& part : visits) {
    if (whole > 0 && identity(visits[whole - 1]) == identity(part)) {
      absorb(visits[whole - 1], part);
    } else {
      visits[whole++] = part;
    }
  }
  visits.resize(whole);
  if (!std::ranges::is_sorted(visits, {}, turn_ns)) std::ranges::stable_sort(visits, {}, turn_ns);
}

class TrafficReader {
 public:
  explicit TrafficReader(store::Catalog& catalog) : catalog_(catalog), database_(catalog.database()) {}

  std::map<int64_t, Buffer> read() && {
    read_groups();
    read_thrashing();
    for (auto& [id, buffer] : buffers_) join_parts(buffer.visits);
    if (!sampled_.empty()) share_sampled_time();
    find_sampled_first_touches();
    return std::move(buffers_);
  }

 private:
  // Batches of which only one address each is known: one launch's, or, under launch 0, all those that could
  // have served several.
  struct Sampled {
    int64_t service_ns = 0;
    int64_t moved_bytes = 0;
    RangeSet times;
    std::vector<std::pair<int64_t, Visit>> sightings;  // with their buffers
  };

  Buffer& buffer(int64_t id) {
    // Groups mostly come in the order of their buffers.
    const size_t known = buffers_.size();
    const auto entry = latest_ = buffers_.try_emplace(latest_, id);
    if (buffers_.size() > known && allocation_.bind(id).step()) {
      Columns row(allocation_, 0);
      entry->second = {id,
                       row.next(),
                       row.next(),
                       row.next(),
                       row.next(),
                       {row.next(), row.next()},
                       {row.next(), row.next()}};
    }
    return entry->second;
  }

  // The buffers on a page; only one, if the host's line names just that one.
  const std::vector<int64_t>& owners(int64_t candidate_set_id, int64_t site_id) {
    const auto [entry, is_new] = owners_.try_emplace({candidate_set_id, site_id});
    if (!is_new) return entry->second;
    std::vector<int64_t> named;
    for (candidates_.bind(candidate_set_id); candidates_.step();) {
      const int64_t id = candidates_.integer(0);
      entry->second.push_back(id);
      if (site_id != 0 && mentions(catalog_.site(site_id).source_text, catalog_.allocation(id).name))
        named.push_back(id);
    }
    if (named.size() == 1) entry->second = named;
    return entry->second;
  }

  void add_faults(int64_t buffer_id, Visit visit, bool is_first_touch, int64_t unsynchronized_id) {
    Buffer& target = buffer(buffer_id);
    target.first_use_ns = std::min(target.first_use_ns, visit.time.low);
    if (unsynchronized_id != 0) {
      Visit racing = visit;
      racing.launch_id = unsynchronized_id;
      add(target.unsynchronized, racing);
    }
    if (is_first_touch) {
      if (visit.mover == Mover::gpu_fault) add(target.first_touches, visit);
      return;
    }
    visit.moved = {};
    add(target.visits, visit);
  }

  // Side by side in time, so that a visit's faults and migrations meet without a sort.
  void read_groups() {
    store::Statement faults = database_.query(analysis_file("findings/fault_groups.sql"));
    store::Statement moves = database_.query(analysis_file("findings/migration_groups.sql"));
    const auto advance = [](store::Statement& rows) {
      return rows.step() ? std::optional(rows.integer(0)) : std::nullopt;
    };
    for (auto fault_ns = advance(faults), move_ns = advance(moves); fault_ns || move_ns;) {
      if (fault_ns && (!move_ns || *fault_ns <= *move_ns)) {
        read_fault_group(*fault_ns, Columns(faults, 1));
        fault_ns = advance(faults);
      } else {
        read_migration_group(*move_ns, Columns(moves, 1));
        move_ns = advance(moves);
      }
    }
  }

  void read_fault_group(int64_t first_ns, Columns row) {
    const int64_t process_id = row.next();
    Visit visit{.mover = row.flag() ? Mover::gpu_fault : Mover::cpu_fault, .certainty = Certainty::certain};
    const bool is_sampled = row.flag();
    const bool had_rivals = row.flag();
    const int64_t allocation_id = row.next();
    const int64_t candidate_set_id = row.next();
    visit.launch_id = row.next();
    visit.shape_id = row.next();
    visit.site_id = row.next();
    visit.stack_id = row.next();
    visit.is_approximate = row.flag();
    visit.to_device_id = row.next();
    const bool is_first_touch = row.flag();
    const int64_t unsynchronized_id = row.next();
    visit.faults = row.next();
    visit.wrote = row.flag();
    visit.service_ns = row.next();
    visit.time = {first_ns, row.next()};
    visit.moved = {row.next(), row.next() + 1};

    if (is_sampled) {
      Sampled& sampled = sampled_[{process_id, had_rivals ? 0 : visit.launch_id}];
      sampled.times.add({visit.time.low, visit.time.high + 1});
      sampled.service_ns += visit.service_ns;
      if (allocation_id != 0) sampled.sightings.emplace_back(allocation_id, visit);
    } else if (allocation_id != 0) {
      add_faults(allocation_id, visit, is_first_touch, unsynchronized_id);
    } else if (const std::vector<int64_t>& ids = owners(candidate_set_id, visit.site_id); !ids.empty()) {
      if (ids.size() > 1) visit.certainty = Certainty::shared_page;
      visit.service_ns /= std::ssize(ids);
      for (const int64_t id : ids) add_faults(id, visit, is_first_touch, unsynchronized_id);
    }
  }

  void read_migration_group(int64_t first_ns, Columns row) {
    Buffer& target = buffer(row.next());
    const bool is_first_leg = row.flag();
    const bool is_prefetch = row.flag();
    const bool to_host = row.flag();
    Visit visit{.mover = is_prefetch ? Mover::prefetch : to_host ? Mover::cpu_fault : Mover::gpu_fault};
    visit.demanded = !row.flag();
    visit.launch_id = row.next();
    visit.shape_id = row.next();
    visit.site_id = row.next();
    visit.to_device_id = row.next();
    visit.from_device_id = row.next();
    visit.bytes = row.next();
    visit.refetched_bytes = row.next();
    visit.copy_ns = row.next();
    visit.time = {first_ns, row.next()};
    visit.moved = {row.next(), row.next()};
    target.first_use_ns = std::min(target.first_use_ns, visit.time.low);
    if (is_first_leg) return void(first_legs_[target.id] = visit);
    if (const auto leg = first_legs_.find(target.id); leg != first_legs_.end() &&
                                                      leg->second.launch_id == visit.launch_id && !to_host &&
                                                      visit.from_device_id == 0)
      visit.from_device_id = leg->second.from_device_id;
    add(target.visits, visit);
  }

  void read_thrashing() {
    store::for_each_row(
        database_.query(analysis_file("findings/thrashing.sql")), [&](const store::NamedRow& row) {
          std::unique_ptr<Thrashing>& thrashed = buffer(row.integer("buffer_id")).thrashed;
          if (!thrashed) thrashed = std::make_unique<Thrashing>();
          Thrashing& thrashing = *thrashed;
          const int64_t bytes =
              std::max(row.integer("bytes"), catalog_.process(row.integer("process_id")).page_bytes);
          thrashing.detections += row.integer("detections");
          thrashing.throttles += row.integer("throttles");
          thrashing.throttled_ns += row.integer("throttled_ns");
          thrashing.pins += row.integer("pins");
          thrashing.flagged_bytes += bytes;
          thrashing.time.cover({row.integer("first_ns"), row.integer("last_ns")});
          thrashing.pages.cover({row.integer("address"), row.integer("address") + bytes});
        });
  }

  // One address cannot say which buffers a batch served, so a launch's time is shared by the bytes that
  // moved.
  void share_sampled_time() {
    std::vector<std::pair<Sampled*, Visit*>> uploads;
    for (auto& [id, buffer] : buffers_) {
      for (Visit& visit : buffer.visits) {
        if (visit.mover != Mover::gpu_fault || visit.bytes == 0) continue;
        const auto join = [&](Sampled& sampled) {
          sampled.moved_bytes += visit.bytes;
          uploads.emplace_back(&sampled, &visit);
        };
        const auto own = sampled_.find({buffer.process_id, visit.launch_id});
        const auto common = sampled_.find({buffer.process_id, 0});
        if (own != sampled_.end()) join(own->second);
        if (common != sampled_.end() && common != own &&
            common->second.times.share_of({visit.time.low, visit.time.high + 1}) > 0) {
          join(common->second);
        }
      }
    }
    for (const auto& [sampled, visit] : uploads) {
      const double share = static_cast<double>(visit->bytes) / static_cast<double>(sampled->moved_bytes);
      visit->service_ns += static_cast<int64_t>(share * static_cast<double>(sampled->service_ns));
    }
  }

  // A launch that moved nothing, on a buffer that nothing had filled or moved, can only have made new pages.
  void find_sampled_first_touches() {
    store::Statement lacks_migrations = database_.prepare(
        "SELECT 1 FROM _coverage WHERE process_id = ? AND event_kind = 'migration' AND state IN "
        "('not_recorded', 'lossy')");
    for (auto& [launch, sampled] : sampled_) {
      if (sampled.moved_bytes > 0 || lacks_migrations.bind(launch.first).step()) continue;
      for (auto& [id, visit] : sampled.sightings) {
        Buffer& target = buffer(id);
        if (target.first_use_ns <= visit.time.high) continue;
        visit.faults = 0;  // they are batches
        add(target.first_touches, visit);
      }
    }
  }

  store::Catalog& catalog_;
  const store::Database& database_;
  store::Statement allocation_ = database_.prepare(
      "SELECT process_id, parent_id, site_id, name_id, address, address + bytes, alloc_ns, "
      "coalesce(free_ns, 1 << 62) FROM _allocations WHERE id = ?");
  store::Statement candidates_ = database_.prepare(
      "SELECT DISTINCT allocation_id FROM _candidates WHERE candidate_set_id = ? AND NOT excluded "
      "AND allocation_id IS NOT NULL");
  std::map<int64_t, Visit> first_legs_;  // the latest of each buffer
  std::map<int64_t, Buffer> buffers_;
  std::map<int64_t, Buffer>::iterator latest_ = buffers_.end();
  std::map<std::pair<int64_t, int64_t>, std::vector<int64_t>> owners_;  // by candidate set and host line
  std::map<std::pair<int64_t, int64_t>, Sampled> sampled_;              // by process and launch
};

}  // namespace

std::map<int64_t, Buffer> read_traffic(store::Catalog& catalog) { return TrafficReader(catalog).read(); }

}  // namespace uvmprof::analysis::findings

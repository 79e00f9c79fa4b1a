#include "report/html/drawing.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "report/escape.hpp"
#include "report/events/events.hpp"
#include "report/files.hpp"
#include "report/html/bins.hpp"

namespace uvmprof::report::html {
namespace {

// A mark packs into about 25 characters, which keeps the page under 10 MB.
constexpr size_t kMostEventMarks = 160'000;
constexpr size_t kMostSpanMarks = 40'000;
constexpr size_t kMostLanesOfAKind = 32;

// What the events of a mark have in common, and so what the page can filter by.
enum Trait { kKind, kDetail, kAllocation, kLane, kName, kHostSite, kLaunch, kTraits };
using Owner = std::array<int64_t, kTraits>;

struct OwnerHash {
  size_t operator()(const Owner& owner) const {
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(owner.data()), sizeof owner});
  }
};

// The distinct owners of some items. The last traits are forgotten if there would be too many.
struct Owners {
  Owners(const std::vector<Owner>& items, size_t most) {
    for (kept_traits = kTraits; !gather(items, most); --kept_traits) {
    }
  }

  bool gather(const std::vector<Owner>& items, size_t most) {
    std::unordered_map<Owner, uint32_t, OwnerHash> positions;
    distinct.clear();
    of_item.clear();
    for (Owner owner : items) {
      std::fill(owner.begin() + kept_traits, owner.end(), 0);
      const auto [found, added] = positions.try_emplace(owner, distinct.size());
      if (added) distinct.push_back(owner);
      if (distinct.size() > most) return false;
      of_item.push_back(found->second);
    }
    return true;
  }

  int kept_traits;
  std::vector<Owner> distinct;
  std::vector<uint32_t> of_item;
};

// A lane for each stream and host thread. Lanes 0 and 1 take the streams and threads that have none.
class Lanes {
 public:
  explicit Lanes(const store::Database& database)
      : process_(database.prepare(
            "SELECT iif((SELECT count(*) FROM _processes) > 1, coalesce('rank ' || rank, 'pid ' || pid), '')"
            " FROM _processes WHERE id = ?1")) {
    add("stream", 0, "No one stream");
    add("thread", 0, "Other threads");
    for (store::Statement row = database.query(report_file("html/data/streams.sql"), kMostLanesOfAKind);
         row.step();) {
      streams_[row.integer(0)] = add("stream", row.integer(1), row.text(2));
    }
  }

  int64_t of_stream(int64_t stream) const { return streams_.contains(stream) ? streams_.at(stream) : 0; }

  int64_t of_thread(int64_t process, int64_t thread) {
    if (const auto found = threads_.find({process, thread}); found != threads_.end()) return found->second;
    if (threads_.size() == kMostLanesOfAKind) return 1;
    return threads_[{process, thread}] =
               add("thread", process, thread == 0 ? "Host" : fmt::format("Thread {}", thread));
  }

  std::string json() const { return "[" + json_ + "]"; }

 private:
  int64_t add(std::string_view kind, int64_t process, std::string_view label) {
    const std::string owner = process_.bind(process).step() ? process_.text(0).substr(0, 40) : "";
    json_ += fmt::format(R"({}{{"kind":"{}","process":{},"owner":{},"label":{}}})", count_ == 0 ? "" : ",",
                         kind, process, json_string(owner), json_string(label.substr(0, 40)));
    return count_++;
  }

  store::Statement process_;
  std::map<int64_t, int64_t> streams_;
  std::map<std::pair<int64_t, int64_t>, int64_t> threads_;
  std::string json_;
  int64_t count_ = 0;
};

template <typename Ids>
int64_t if_listed(const Ids& ids, int64_t id) {
  return ids.contains(id) ? id : 0;
}

std::string layer_json(const Owners& owners, Bins bins) {
  std::string packed_owners;
  for (const Owner& owner : owners.distinct) {
    for (const int64_t trait : owner) pack(packed_owners, trait);
  }
  const bool exact = bins.exact();
  std::string packed_marks;
  int64_t previous_ns = 0;
  for (const Mark& mark : std::move(bins).marks()) {
    for (const int64_t value : {int64_t{mark.owner}, mark.start_ns - previous_ns, mark.end_ns - mark.start_ns,
                                mark.low, mark.high - mark.low, mark.events, mark.bytes}) {
      pack(packed_marks, value);
    }
    previous_ns = mark.start_ns;
  }
  return fmt::format(R"({{"exact":{},"traits":{},"owners":"{}","marks":"{}"}})", exact, owners.kept_traits,
                     packed_owners, packed_marks);
}

std::string events_json(const store::Database& database, const Listed& listed, Lanes& lanes) {
  const std::array<Events, 2> tables{Events(database, Events::Table::faults),
                                     Events(database, Events::Table::migrations)};
  std::vector<Owner> groups;
  groups.reserve(tables[0].groups().size() + tables[1].groups().size());
  int64_t last_ns = 0;
  int64_t expected = 0;
  for (const Events& table : tables) {
    for (const EventGroup& group : table.groups()) {
      const int64_t detail =
          group.kind <= EventKind::gpu_fault ? int64_t{group.first_touch} : static_cast<int64_t>(group.cause);
      const int64_t lane = group.kind == EventKind::cpu_fault ? lanes.of_thread(group.process, group.thread)
                                                              : lanes.of_stream(group.stream);
      groups.push_back({static_cast<int64_t>(group.kind), detail,
                        if_listed(listed.allocations, group.allocation), lane,
                        if_listed(listed.kernels, group.kernel),
                        if_listed(listed.host_sites, group.host_site), group.launch});
      last_ns = std::max(last_ns, group.last_ns);
      expected = tamed(expected + group.events);
    }
  }

  const Owners owners(groups, kMostEventMarks / 4);
  std::vector<int64_t> addresses;
  std::vector<int64_t> sizes;
  for (const Owner& owner : owners.distinct) {
    const Extent extent = owner[kAllocation] == 0 ? Extent{} : listed.allocations.at(owner[kAllocation]);
    addresses.push_back(extent.address);
    sizes.push_back(extent.bytes);
  }
  Bins bins(sizes, last_ns, expected, kMostEventMarks);
  const int64_t page_bytes = database.integer("SELECT min(page_bytes) FROM _processes").value_or(1);
  const uint32_t* owner_of_group = owners.of_item.data();
  for (const Events& table : tables) {
    table.for_each([&](const Event& event) {
      const uint32_t owner = owner_of_group[event.group];
      const int64_t offset = event.address - addresses[owner];
      const int64_t low = std::max<int64_t>(std::min(offset, sizes[owner] - 1), 0);
      const int64_t high =
          std::clamp(offset + (event.bytes > 0 ? event.bytes : page_bytes), low, sizes[owner]);
      bins.add({owner, event.start_ns, event.start_ns + event.duration_ns, low, high, 1, event.bytes});
    });
    owner_of_group += table.groups().size();
  }
  return layer_json(owners, std::move(bins));
}

std::string spans_json(const store::Database& database, const Listed& listed, Lanes& lanes) {
  std::vector<Owner> items;
  std::vector<std::pair<int64_t, int64_t>> times;
  int64_t last_ns = 0;
  for (store::Statement row = database.prepare(report_file("html/data/spans.sql")); row.step();) {
    const bool launch = !row.is_null(6);
    const int64_t lane =
        launch ? lanes.of_stream(row.integer(3)) : lanes.of_thread(row.integer(2), row.integer(4));
    items.push_back({row.integer(0), row.integer(1), 0, lane,
                     if_listed(launch ? listed.kernels : listed.range_names, row.integer(5)),
                     if_listed(listed.launch_sites, row.integer(9)), row.integer(6)});
    const int64_t start_ns = tamed(row.integer(7));
    times.emplace_back(start_ns, std::max(start_ns, tamed(row.integer(8))));
    last_ns = std::max(last_ns, start_ns);
  }
  const Owners owners(items, kMostSpanMarks / 2);
  Bins bins(std::vector<int64_t>(owners.distinct.size()), last_ns, std::ssize(items), kMostSpanMarks);
  for (size_t index = 0; index < items.size(); ++index) {
    bins.add({owners.of_item[index], times[index].first, times[index].second, 0, 0, 1, 0});
  }
  return layer_json(owners, std::move(bins));
}

// Live managed bytes over all processes, as packed pairs of time and level. Each step of time keeps its
// highest level and its last.
std::string packed_live_bytes(const store::Database& database) {
  constexpr int64_t kSteps = 4096;
  std::vector<Level> levels;
  for (const auto& [process, changes] : managed_changes(database))
    levels.insert(levels.end(), changes.begin(), changes.end());
  accumulate(levels);
  std::string packed;
  for (auto first = levels.begin(); first != levels.end();) {
    const int64_t step_end_ns = first->time_ns + levels.back().time_ns / kSteps;
    const auto end = std::ranges::upper_bound(first, levels.end(), step_end_ns, {}, &Level::time_ns);
    for (const Level& level : {*std::ranges::max_element(first, end, {}, &Level::value), *(end - 1)}) {
      pack(packed, level.time_ns);
      pack(packed, level.value);
    }
    first = end;
  }
  return packed;
}

}  // namespace

std::string drawing_members(const store::Database& database, const Listed& listed) {
  Lanes lanes(database);
  const std::string events = events_json(database, listed, lanes);
  const std::string spans = spans_json(database, listed, lanes);
  return fmt::format(R"("events":{},"spans":{},"lanes":{},"live":"{}")", events, spans, lanes.json(),
                     packed_live_bytes(database));
}

}  // namespace uvmprof::report::html

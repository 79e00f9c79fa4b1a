#include "report/html/drawing.hpp"

#include <nlohmann/json.hpp>

#include "base/flat_map.hpp"
#include "profile/catalog.hpp"
#include "profile/events.hpp"
#include "profile/lookups.hpp"
#include "profile/rows/platform.hpp"
#include "report/files.hpp"
#include "report/html/bins.hpp"
#include "report/levels.hpp"
#include "report/progress.hpp"
#include "wording/phrases.hpp"

namespace uvmprof::report::html {
namespace {

using Json = nlohmann::ordered_json;
using profile::clamped;

// A mark packs into about 25 characters, which keeps the page under 10 MB.
constexpr size_t kMostEventMarks = 160'000;
constexpr size_t kMostSpanMarks = 40'000;
constexpr size_t kMostLanesOfAKind = 32;

// What the marks of a series have in common, and so what the page can filter by. The kind, and a migration's
// detail, are positions in the page's list of words.
enum Trait { kKind, kDetail, kAllocation, kLane, kName, kSite, kLaunch, kTraits };
constexpr std::array kTraitNames{"kind", "detail", "allocation", "lane", "name", "site", "launch"};
using Series = std::array<int64_t, kTraits>;

// The distinct series of some items. The last traits are forgotten if there would be too many.
struct SeriesTable {
  SeriesTable(const std::vector<Series>& items, size_t most) {
    while (!gather(items, most)) --kept_traits;
  }

  bool gather(const std::vector<Series>& items, size_t most) {
    FlatMap<Series, uint32_t> positions;
    distinct.clear();
    of_item.clear();
    for (Series series : items) {
      std::fill(series.begin() + kept_traits, series.end(), 0);
      of_item.push_back(positions.obtain(series, [&] { return distinct.size(); }));
      if (of_item.back() == distinct.size()) distinct.push_back(series);
      if (distinct.size() > most) return false;
    }
    return true;
  }

  int kept_traits = kTraits;
  std::vector<Series> distinct;
  std::vector<uint32_t> of_item;
};

// A lane for each stream and host thread. Lanes 0 and 1 take the streams and threads that have none.
class Lanes {
 public:
  explicit Lanes(const store::Database& database) : catalog_(database) {
    constexpr const char* kCostliest = R"(
        SELECT s.*, NULL AS site_id FROM totals CROSS JOIN streams s ON s.id = stream_id
        WHERE grouping = 'stream' ORDER BY position LIMIT ?)";
    add("stream", {}, "No one stream");
    add("thread", {}, "Other threads");
    for (const auto& stream : store::rows<profile::StreamRow>(database, kCostliest, kMostLanesOfAKind)) {
      std::string label = stream.device_id ? wording::device_text(catalog_, stream.device_id) + " " : "";
      label += stream.kind == record::StreamKind::legacy_default ? "default stream"
                                                                 : wording::stream_text(catalog_, stream.id);
      streams_[stream.id] = add("stream", stream.process_id, label);
    }
  }

  int64_t of_stream(StreamId id) const { return streams_.contains(id) ? streams_.at(id) : 0; }

  int64_t of_thread(ProcessId process_id, int64_t thread) {
    if (const auto found = threads_.find({process_id, thread}); found != threads_.end()) return found->second;
    if (threads_.size() == kMostLanesOfAKind) return 1;
    return threads_[{process_id, thread}] =
               add("thread", process_id, thread == 0 ? "Host" : fmt::format("Thread {}", thread));
  }

  const Json& json() const { return json_; }

 private:
  int64_t add(const char* kind, ProcessId process_id, std::string label) {
    if (process_id && catalog_.database().integer("SELECT count(*) FROM processes") > 1) {
      const profile::Process& process = catalog_.process(process_id);
      label =
          fmt::format("{} {} {}", process.rank ? "rank" : "pid", process.rank.value_or(process.pid), label);
    }
    json_.push_back({{"kind", kind}, {"process", process_id.value}, {"title", label}});
    return std::ssize(json_) - 1;
  }

  profile::Catalog catalog_;
  std::map<StreamId, int64_t> streams_;
  std::map<std::pair<ProcessId, int64_t>, int64_t> threads_;
  Json json_;
};

// An allocation, on the map of its buffer.
struct Member {
  AllocationId id, buffer_id;
  int64_t address = 0, bytes = 0, largest = 0, alloc_ns = 0;
  std::optional<int64_t> free_ns;
  int64_t base = 0;
  UVMPROF_COLUMNS(id, buffer_id, address, bytes, largest, alloc_ns, free_ns)
};

// Members that are live at once are stacked. One takes the place of a freed one, as in a loop.
struct MapLayout {
  MapLayout(const store::Database& database, const std::set<AllocationId>& buffers) {
    std::map<AllocationId, std::multimap<int64_t, int64_t>> bases_by_free_ns;
    const std::string sql = with_members("SELECT * FROM members ORDER BY alloc_ns, id");
    for (Member member : store::rows<Member>(database, sql)) {
      if (!buffers.contains(member.buffer_id)) continue;
      profile::clamp_numbers(member);
      auto& bases = bases_by_free_ns[member.buffer_id];
      int64_t& extent = extents[member.buffer_id];
      const bool is_vacant = !bases.empty() && bases.begin()->first <= member.alloc_ns;
      member.base = is_vacant ? bases.extract(bases.begin()).mapped() : extent;
      extent = std::max(extent, clamped(member.base + member.largest));
      if (member.free_ns) bases.emplace(*member.free_ns, member.base);
      members[member.id] = member;
    }
  }

  std::map<AllocationId, Member> members;
  std::map<AllocationId, int64_t> extents;  // of each buffer's map
};

template <typename RowId>
int64_t if_listed(const std::set<RowId>& ids, RowId id) {
  return ids.contains(id) ? id.value : 0;
}

std::string packed_rows(const auto& rows) {
  std::string text;
  for (const auto& row : rows) {
    for (const int64_t value : row) pack(text, value);
  }
  return text;
}

Json layer_json(const SeriesTable& table, const Bins& bins) {
  std::string packed_marks;
  int64_t previous_ns = 0;
  for (const Mark& mark : bins.marks()) {
    for (const int64_t value :
         {int64_t{mark.series}, mark.start_ns - previous_ns, mark.end_ns - mark.start_ns, mark.low,
          mark.high - mark.low, mark.events, mark.bytes}) {
      pack(packed_marks, value);
    }
    previous_ns = mark.start_ns;
  }
  return {{"exact", bins.exact()},
          {"traits", table.kept_traits},
          {"series", packed_rows(table.distinct)},
          {"marks", packed_marks}};
}

struct Drawing {
  Json events();
  Json spans();

  // The script tells kinds and causes by their words, so it shares no numbers with this program.
  int64_t word_position(std::string_view text) {
    if (std::ranges::count(words, text) == 0) words.push_back(text);
    return std::ranges::find(words, text) - words.begin();
  }

  const store::Database& database;
  const Listed& listed;
  Lanes lanes{database};
  MapLayout layout{database, listed.buffers};
  std::vector<std::string_view> words;
};

Json Drawing::events() {
  // A transfer's events fall in up to three series. These are their positions among the items.
  struct Items {
    size_t faults = 0, moves = 0, speculation = 0;
  };
  const profile::Transfers transfers = profile::all_transfers(database);
  std::vector<Items> items_of;
  std::vector<Series> items;
  int64_t last_ns = 0;
  int64_t expected = 0;
  for (const profile::StoredTransfer& transfer : transfers) {
    const auto add = [&](const char* kind, int64_t detail, int64_t lane) {
      items.push_back({word_position(kind), detail, layout.members[transfer.allocation_id].buffer_id.value,
                       lane, if_listed(listed.kernels, transfer.kernel_id),
                       if_listed(listed.host_sites, transfer.site_id), transfer.launch_id.value});
      return items.size() - 1;
    };
    const int64_t lane = lanes.of_stream(transfer.stream_id);
    Items& own = items_of.emplace_back();
    if (transfer.faults > 0 || !transfer.direction) {
      own.faults = transfer.initiator == Initiator::cpu_fault
                       ? add("cpu_fault", transfer.first_touch,
                             lanes.of_thread(transfer.process_id, transfer.thread_id))
                       : add("gpu_fault", transfer.first_touch, lane);
    }
    if (transfer.direction)
      own.moves = own.speculation =
          add(word(*transfer.direction), word_position(word(transfer.initiator)), lane);
    if (transfer.direction && transfer.speculated_bytes > 0)
      own.speculation = add(word(*transfer.direction), word_position("speculation"), lane);
    last_ns = std::max(last_ns, transfer.last_ns);
    profile::add_clamped(expected, transfer.faults + transfer.migrations);
  }

  const SeriesTable table(items, kMostEventMarks / 4);
  std::vector<int64_t> extents;
  for (const Series& series : table.distinct)
    extents.push_back(layout.extents[AllocationId(series[kAllocation])]);
  Bins bins(extents, last_ns, expected, kMostEventMarks);
  const int64_t page_bytes = clamped(database.integer("SELECT min(page_bytes) FROM processes").value_or(1));
  Progress progress("Reading events", expected);
  int64_t done = 0;
  const auto draw = [&](size_t item, size_t position, int64_t start_ns, int64_t duration_ns, int64_t address,
                        int64_t bytes) {
    const Member& place = layout.members[transfers[position].allocation_id];
    const int64_t offset = address - place.address;
    const int64_t low = std::max<int64_t>(std::min(offset, place.bytes - 1), 0);
    const int64_t high = std::clamp(offset + (bytes > 0 ? bytes : page_bytes), low, place.bytes);
    bins.add({table.of_item[item], start_ns, start_ns + duration_ns, place.base + low, place.base + high, 1,
              bytes});
    progress.update(++done);
  };
  profile::for_each_fault(database, transfers, [&](size_t position, const profile::StoredFault& fault) {
    draw(items_of[position].faults, position, fault.time_ns, 0, fault.address, 0);
  });
  profile::for_each_migration(
      database, transfers, [&](size_t position, const profile::StoredMigration& move) {
        const Items& own = items_of[position];
        draw(move.cause() == record::MigrationCause::speculation ? own.speculation : own.moves, position,
             move.start_ns, move.duration_ns, move.address, move.bytes);
      });

  // The filtered tables sum these. They come from transfers, which a profile has even where it lacks events.
  std::vector<std::array<int64_t, 3>> figures(table.distinct.size());  // cost, faults and bytes
  for (size_t position = 0; const profile::StoredTransfer& transfer : transfers) {
    const Items& own = items_of[position++];
    const size_t first = transfer.faults > 0 || !transfer.direction ? own.faults : own.moves;
    profile::add_clamped(figures[table.of_item[first]][0], transfer.cost_ns);
    profile::add_clamped(figures[table.of_item[own.faults]][1], transfer.faults);
    profile::add_clamped(figures[table.of_item[own.moves]][2], transfer.bytes);
  }
  Json layer = layer_json(table, bins);
  layer["figures"] = packed_rows(figures);
  return layer;
}

Json Drawing::spans() {
  std::vector<Series> items;
  std::vector<std::pair<int64_t, int64_t>> times;
  int64_t last_ns = 0;
  const auto add = [&](const Series& series, int64_t start_ns, int64_t end_ns) {
    items.push_back(series);
    times.emplace_back(clamped(start_ns), clamped(std::max(start_ns, end_ns)));
    last_ns = std::max(last_ns, times.back().first);
  };
  // A launch with no times is drawn from its call.
  for (const profile::StoredLaunch& launch : profile::all_launches(database)) {
    if (launch.rejected) continue;
    add({word_position(word(launch.kind)), !launch.end_ns, 0, lanes.of_stream(launch.stream_id),
         if_listed(listed.kernels, launch.name_id), if_listed(listed.launch_sites, launch.site_id),
         launch.id.value},
        launch.start_ns.value_or(launch.call_ns),
        launch.end_ns.value_or(launch.done_ns.value_or(launch.call_ns)));
  }
  struct ThreadBar {
    ProcessId process_id;
    RangeId first_id;
    int64_t thread_id = 0, start_ns = 0, end_ns = 0, depth = 0;
    UVMPROF_COLUMNS(process_id, first_id, thread_id, start_ns, end_ns, depth)
  };
  constexpr std::string_view kWaits =
      "SELECT *, NULL AS first_id, call_ns AS start_ns, return_ns AS end_ns, 0 AS depth FROM "
      "synchronizations";
  for (const auto& [kind, sql] :
       {std::pair{"wait", kWaits}, {"range", report_file("html/data/range_bars.sql")}}) {
    for (const ThreadBar& bar : store::rows<ThreadBar>(database, sql)) {
      add({word_position(kind), bar.depth, 0, lanes.of_thread(bar.process_id, bar.thread_id),
           if_listed(listed.ranges, bar.first_id)},
          bar.start_ns, bar.end_ns);
    }
  }
  const SeriesTable table(items, kMostSpanMarks / 2);
  Bins bins(std::vector<int64_t>(table.distinct.size()), last_ns, std::ssize(items), kMostSpanMarks);
  for (size_t index = 0; index < items.size(); ++index)
    bins.add({table.of_item[index], times[index].first, times[index].second, 0, 0, 1, 0});
  return layer_json(table, bins);
}

// Live managed bytes over all processes, as packed pairs of time and level. Each step of time keeps its
// highest level and its last.
std::string packed_live_bytes(const store::Database& database) {
  constexpr int64_t kSteps = 4096;
  std::vector<Level> levels;
  for (const auto& [process, changes] : managed_changes(database))
    levels.insert(levels.end(), changes.begin(), changes.end());
  levels = accumulated(std::move(levels));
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

std::string with_members(std::string_view query) {
  return fmt::format("WITH members AS MATERIALIZED ({})\n{}", report_file("html/data/members.sql"), query);
}

void add_drawing(const store::Database& database, const Listed& listed, Json& page) {
  Drawing drawing{database, listed};
  page["events"] = drawing.events();
  page["spans"] = drawing.spans();
  page["lanes"] = drawing.lanes.json();
  page["words"] = drawing.words;
  page["traits"] = kTraitNames;
  page["live"] = packed_live_bytes(database);
}

}  // namespace uvmprof::report::html

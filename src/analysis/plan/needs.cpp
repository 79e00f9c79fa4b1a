// A buffer's history is a series of stays on the host and on a GPU. Each stay that began with faults needs
// one prefetch of all that faulted during it, however many launches or host lines shared the faulting.
#include "analysis/plan/needs.hpp"

#include <optional>
#include <utility>

#include "analysis/files.hpp"
#include "analysis/findings/advice.hpp"
#include "record/plan_outcome.hpp"

namespace uvmprof::analysis {
namespace {

using record::HintAction;
using record::moment_of_launch;
using record::moment_of_wait_after;

// Moving this much costs about as much as one more call.
constexpr int64_t kClosedGapBytes = 256 << 10;
constexpr size_t kMostRanges = 8;
constexpr int64_t kSlowBytesPerNs = 4;

struct Move {
  bool to_gpu;
  bool by_fault;
  bool first_touch;
  int64_t launch;  // its number
  Range time;
  Range range;
};

int64_t total_size(const std::vector<Range>& ranges) {
  int64_t size = 0;
  for (const Range& range : ranges) size += range.size();
  return size;
}

// Faults move more than a byte a nanosecond. A gain that would vanish in the host's other work only costs
// runs.
bool is_too_small(const Need& need) {
  const int64_t bytes = total_size(need.ranges);
  if (need.wait == nullptr) return bytes == 0;
  const auto other_work_ns = static_cast<double>(need.fault_times.low - need.wait->return_ns);
  return bytes < findings::kLeastPrefetchBytes || static_cast<double>(bytes) < kLeastGain * other_work_ns;
}

// Turns the moves of one buffer, in time order, into needs.
class History {
 public:
  History(const Itinerary& itinerary, const store::Allocation& allocation)
      : itinerary_(itinerary), allocation_(allocation), made_(itinerary.allocations.at(allocation.id)) {}

  void add(const Move& move) {
    if (std::exchange(on_gpu_, move.to_gpu) != move.to_gpu) is_open_ = false;
    if (!move.by_fault) return;
    if (!move.first_touch) (move.to_gpu ? taken_ : taken_back_).push_back(move.range);
    const std::optional<Need> need = move.to_gpu ? upload(move) : download(move);
    if (!need) return;
    const bool continues =
        is_open_ && (move.to_gpu ? needs_.back().trigger->stream_id == need->trigger->stream_id
                                 : needs_.back().trigger == need->trigger);
    if (!continues) needs_.push_back(*need);
    is_open_ = true;
    Need& stay = needs_.back();
    if (need->trigger->time_ns < stay.trigger->time_ns) stay.trigger = need->trigger;
    stay.ranges.push_back(move.range);
    stay.moments.cover(need->moments);
    stay.fault_times.cover(move.time);
  }

  std::vector<Need> finish(std::optional<HintAction> advice) {
    if (advice) follow(*advice);
    for (Need& need : needs_) {
      need.ranges = tidied(need.ranges);
      if (need.wait != nullptr && has_time_to_overlap(need)) need.action = HintAction::to_host_async;
    }
    std::erase_if(needs_, is_too_small);
    return std::move(needs_);
  }

 private:
  std::optional<Need> upload(const Move& move) {
    if (move.launch == 0) return std::nullopt;
    last_launch_ = std::max(last_launch_, move.launch);
    const Wait* wait = itinerary_.wait_for(move.launch);
    const int64_t end =
        wait != nullptr ? moment_of_wait_after(itinerary_.launches_before(wait->return_ns)) : kWholeRun.high;
    return Need{.action = HintAction::to_gpu,
                .allocation_id = allocation_.id,
                .trigger = &itinerary_.launch(move.launch),
                .moments = {moment_of_launch(move.launch), end}};
  }

  // On an H100, creating pages ahead of the host's first touch saved nothing, so that gets no hint.
  std::optional<Need> download(const Move& move) const {
    const int64_t launch = itinerary_.last_awaited(move.time.low);
    // Without a wait since the GPU last took the buffer, there is no safe place to take it back.
    const int64_t earliest = std::max(last_launch_, itinerary_.launches_before(made_.time_ns) + 1);
    if (move.first_touch || launch < earliest) return std::nullopt;
    const Wait* wait = itinerary_.wait_for(launch);
    return Need{.action = HintAction::to_host,
                .allocation_id = allocation_.id,
                .trigger = &itinerary_.launch(launch),
                .wait = wait,
                .moments = {moment_of_wait_after(itinerary_.launches_before(wait->return_ns)),
                            moment_of_launch(itinerary_.launches_before(move.time.high) + 1)}};
  }

  // Advice takes the place of the prefetches that would work against it.
  void follow(HintAction advice) {
    const auto first_upload = std::ranges::find(needs_, HintAction::to_gpu, &Need::action);
    const bool keeps_upload = advice != HintAction::keep_on_host && first_upload != needs_.end();
    const auto later = keeps_upload ? first_upload + 1 : needs_.begin();
    const auto second_upload = std::ranges::find(later, needs_.end(), HintAction::to_gpu, &Need::action);
    const Step* trigger = follows_allocation(advice)      ? &made_
                          : second_upload != needs_.end() ? second_upload->trigger
                                                          : nullptr;
    if (trigger == nullptr) return;
    needs_.erase(later, needs_.end());
    needs_.push_back({.action = advice,
                      .allocation_id = allocation_.id,
                      .trigger = trigger,
                      .ranges = taken_back_.empty() ? taken_ : taken_back_,
                      .moments = kWholeRun});
    // Unlike keeping pages on the host, it does no harm to those between the scattered ones.
    if (advice == HintAction::accessed_by) needs_.back().ranges = merged(needs_.back().ranges, INT64_MAX / 2);
  }

  // Whether the host did other work first, and never looked at a stream meanwhile.
  bool has_time_to_overlap(const Need& need) const {
    const int64_t idle_ns = need.fault_times.low - need.wait->return_ns;
    return idle_ns >= total_size(need.ranges) / kSlowBytesPerNs &&
           itinerary_.waits_between(need.wait->return_ns, need.fault_times.low) == 0 &&
           itinerary_.launches_before(need.wait->return_ns) ==
               itinerary_.launches_before(need.fault_times.low);
  }

  std::vector<Range> tidied(std::vector<Range> ranges) const {
    const Range whole{allocation_.address, allocation_.end()};
    for (Range& range : ranges) range = range.within(whole);
    std::erase_if(ranges, [](const Range& range) { return range.size() == 0; });
    if (ranges.empty()) return {};
    int64_t gap = kClosedGapBytes;
    do {
      ranges = merged(std::move(ranges), gap);
      gap *= 2;
    } while (ranges.size() > kMostRanges);
    if (ranges.front().low - whole.low <= kClosedGapBytes) ranges.front().low = whole.low;
    if (whole.high - ranges.back().high <= kClosedGapBytes) ranges.back().high = whole.high;
    return ranges;
  }

  const Itinerary& itinerary_;
  const store::Allocation& allocation_;
  const Step& made_;
  std::vector<Need> needs_;
  std::vector<Range> taken_;       // by a GPU's faults
  std::vector<Range> taken_back_;  // by the host's
  int64_t last_launch_ = 0;
  bool on_gpu_ = false;
  bool is_open_ = false;  // the last need is that of the present stay
};

}  // namespace

std::vector<Range> merged(std::vector<Range> ranges, int64_t gap) {
  std::ranges::sort(ranges, {}, &Range::low);
  std::vector<Range> joined;
  for (const Range& range : ranges) {
    if (joined.empty() || range.low - gap > joined.back().high) joined.emplace_back();
    joined.back().cover(range);
  }
  return joined;
}

std::vector<Need> find_needs(store::Catalog& catalog, int64_t process_id, const Itinerary& itinerary) {
  std::map<int64_t, History> histories;
  for (auto row = catalog.database().query(analysis_file("plan/moves.sql"), process_id); row.step();) {
    const int64_t id = row.integer(0);
    if (!itinerary.allocations.contains(id)) continue;
    histories.try_emplace(id, itinerary, catalog.allocation(id))
        .first->second.add({.to_gpu = row.integer(1) != 0,
                            .by_fault = row.integer(2) != 0,
                            .first_touch = row.integer(3) != 0,
                            .launch = itinerary.number_of_launch(row.integer(4)),
                            .time = {row.integer(5), row.integer(6)},
                            .range = {row.integer(7), row.integer(8)}});
  }
  std::map<int64_t, std::optional<HintAction>> advice;
  for (auto row = catalog.database().query(analysis_file("plan/advised.sql"), process_id); row.step();) {
    advice[row.integer(0)] = record::from_word<HintAction>(row.text(1));
  }
  std::vector<Need> needs;
  for (auto& [id, history] : histories)
    std::ranges::move(history.finish(advice[id]), std::back_inserter(needs));
  std::ranges::stable_sort(needs, {}, [](const Need& need) { return need.trigger->time_ns; });
  return needs;
}

}  // namespace uvmprof::analysis

#include "analysis/plan/planned_hints.hpp"

#include <optional>
#include <utility>

#include "analysis/files.hpp"
#include "profile/calls.hpp"
#include "profile/fix.hpp"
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

struct AdvisedBuffer {
  AllocationId allocation_id;
  profile::FixAction action;
  UVMPROF_COLUMNS(allocation_id, action)
};

std::optional<HintAction> advice_of(profile::FixAction action) {
  switch (action) {
    case profile::FixAction::set_read_mostly: return HintAction::read_mostly;
    case profile::FixAction::set_accessed_by: return HintAction::accessed_by;
    case profile::FixAction::keep_on_host: return HintAction::keep_on_host;
    default: return std::nullopt;
  }
}

int64_t total_size(const std::vector<Range>& ranges) {
  int64_t size = 0;
  for (const Range& range : ranges) size += range.size();
  return size;
}

// Faults bring back about a byte a nanosecond, so the bytes stand for the time that the hint can save. Where
// that would vanish in the host's other work, measuring it only costs runs.
bool is_too_small(const PlannedHint& hint) {
  const int64_t bytes = total_size(hint.ranges);
  if (hint.wait == nullptr) return bytes == 0;
  const auto other_work_ns = static_cast<double>(hint.fault_times.low - hint.wait->return_ns);
  return bytes < profile::kLeastPrefetchBytes || static_cast<double>(bytes) < kLeastGain * other_work_ns;
}

// Turns the moves of one buffer, in time order, into hints.
class BufferStays {
 public:
  BufferStays(const CallSequence& sequence, const profile::Allocation& allocation)
      : sequence_(sequence), allocation_(allocation), made_(sequence.allocations.at(allocation.id)) {}

  void add(const profile::BlockMove& move) {
    if (std::exchange(on_gpu_, move.to_gpu) != move.to_gpu) is_open_ = false;
    if (!is_fault(move.initiator)) return;
    const Range range{move.low_address, move.high_address};
    if (!move.first_touch) (move.to_gpu ? taken_ : taken_back_).push_back(range);
    const std::optional<PlannedHint> hint = move.to_gpu ? upload(move) : download(move);
    if (!hint) return;
    const bool continues =
        is_open_ && (move.to_gpu ? hints_.back().trigger->stream_id == hint->trigger->stream_id
                                 : hints_.back().trigger == hint->trigger);
    if (!continues) hints_.push_back(*hint);
    is_open_ = true;
    PlannedHint& stay = hints_.back();
    if (hint->trigger->time_ns < stay.trigger->time_ns) stay.trigger = hint->trigger;
    stay.ranges.push_back(range);
    stay.checkpoints.cover(hint->checkpoints);
    stay.fault_times.cover({move.first_ns, move.last_ns});
  }

  std::vector<PlannedHint> finish(std::optional<HintAction> advice) {
    if (advice) follow(*advice);
    for (PlannedHint& hint : hints_) {
      hint.ranges = tidied(hint.ranges);
      if (hint.wait != nullptr && has_time_to_overlap(hint)) hint.action = HintAction::to_host_async;
    }
    std::erase_if(hints_, is_too_small);
    return std::move(hints_);
  }

 private:
  std::optional<PlannedHint> upload(const profile::BlockMove& move) {
    const int64_t launch = sequence_.number_of_launch(move.launch_id);
    if (launch == 0) return std::nullopt;
    last_launch_ = std::max(last_launch_, launch);
    const Wait* wait = sequence_.wait_for(launch);
    const int64_t end =
        wait != nullptr ? moment_of_wait_after(sequence_.launches_before(wait->return_ns)) : kWholeRun.high;
    return PlannedHint{.action = HintAction::to_gpu,
                       .allocation_id = allocation_.id,
                       .trigger = &sequence_.launch(launch),
                       .checkpoints = {moment_of_launch(launch), end}};
  }

  // On an H100, creating pages ahead of the host's first touch saved nothing, so that gets no hint.
  std::optional<PlannedHint> download(const profile::BlockMove& move) const {
    const int64_t launch = sequence_.last_awaited(move.first_ns);
    // Without a wait since the GPU last took the buffer, there is no safe place to take it back.
    const int64_t earliest = std::max(last_launch_, sequence_.launches_before(made_.time_ns) + 1);
    if (move.first_touch || launch < earliest) return std::nullopt;
    const Wait* wait = sequence_.wait_for(launch);
    return PlannedHint{.action = HintAction::to_host,
                       .allocation_id = allocation_.id,
                       .trigger = &sequence_.launch(launch),
                       .wait = wait,
                       .checkpoints = {moment_of_wait_after(sequence_.launches_before(wait->return_ns)),
                                       moment_of_launch(sequence_.launches_before(move.last_ns) + 1)}};
  }

  // Advice takes the place of the prefetches that would work against it.
  void follow(HintAction advice) {
    const auto first_upload = std::ranges::find(hints_, HintAction::to_gpu, &PlannedHint::action);
    const bool keeps_upload = advice != HintAction::keep_on_host && first_upload != hints_.end();
    const auto later = keeps_upload ? first_upload + 1 : hints_.begin();
    const auto second_upload =
        std::ranges::find(later, hints_.end(), HintAction::to_gpu, &PlannedHint::action);
    const Call* trigger = follows_allocation(advice)      ? &made_
                          : second_upload != hints_.end() ? second_upload->trigger
                                                          : nullptr;
    if (trigger == nullptr) return;
    hints_.erase(later, hints_.end());
    hints_.push_back({.action = advice,
                      .allocation_id = allocation_.id,
                      .trigger = trigger,
                      .ranges = taken_back_.empty() ? taken_ : taken_back_,
                      .checkpoints = kWholeRun});
    // Unlike keeping pages on the host, it does no harm to those between the scattered ones.
    if (advice == HintAction::accessed_by) hints_.back().ranges = merged(hints_.back().ranges, INT64_MAX / 2);
  }

  // Whether the host did other work first, and never looked at a stream meanwhile.
  bool has_time_to_overlap(const PlannedHint& hint) const {
    const int64_t idle_ns = hint.fault_times.low - hint.wait->return_ns;
    return idle_ns >= total_size(hint.ranges) / kSlowBytesPerNs &&
           sequence_.waits_between(hint.wait->return_ns, hint.fault_times.low) == 0 &&
           sequence_.launches_before(hint.wait->return_ns) == sequence_.launches_before(hint.fault_times.low);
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

  const CallSequence& sequence_;
  const profile::Allocation& allocation_;
  const Call& made_;
  std::vector<PlannedHint> hints_;
  std::vector<Range> taken_;       // by a GPU's faults
  std::vector<Range> taken_back_;  // by the host's
  int64_t last_launch_ = 0;
  bool on_gpu_ = false;
  bool is_open_ = false;  // the last hint is that of the present stay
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

std::vector<PlannedHint> plan_hints(profile::Catalog& catalog, ProcessId process_id,
                                    const CallSequence& sequence) {
  std::map<AllocationId, BufferStays> histories;
  for (const profile::BlockMove& move : profile::block_moves(catalog.database(), process_id)) {
    if (!sequence.allocations.contains(move.buffer_id)) continue;
    histories.try_emplace(move.buffer_id, sequence, catalog.allocation(move.buffer_id))
        .first->second.add(move);
  }
  std::map<AllocationId, std::optional<HintAction>> advice;
  const std::string_view sql = analysis_file("plan/advised.sql");
  for (const AdvisedBuffer& fix : store::rows<AdvisedBuffer>(catalog.database(), sql, process_id)) {
    if (const std::optional<HintAction> action = advice_of(fix.action)) advice[fix.allocation_id] = action;
  }
  std::vector<PlannedHint> hints;
  for (auto& [id, history] : histories)
    std::ranges::move(history.finish(advice[id]), std::back_inserter(hints));
  std::ranges::stable_sort(hints, {}, [](const PlannedHint& hint) { return hint.trigger->time_ns; });
  return hints;
}

}  // namespace uvmprof::analysis

// Decides when a line's events cost too much, and when muted lines are heard again.
#pragma once

#include <algorithm>

#include "collector/python/fault_lines.hpp"

namespace uvmprof::collector::python {

struct WatchedLine : ScriptLine {
  uint64_t events = 0;
  int64_t checked_ns = 0;
  uint64_t all_events_when_checked = 0;
  bool is_hot = false;
};

class Muting {
 public:
  explicit Muting(FaultLines& lines) : lines_(lines) {}

  // Counts an event of the line. True if that event is to be muted.
  bool count(WatchedLine& line) {
    ++all_events_;
    const uint32_t quiet_events = line.quiet_events.load(std::memory_order_relaxed);
    line.quiet_events.store(std::min(quiet_events + 1, kPatience), std::memory_order_relaxed);
    if (line.events++ % kEventsPerCheck != 0) return false;

    const int64_t now_ns = record::now_ns();
    const auto events =
        static_cast<int64_t>(all_events_ - std::exchange(line.all_events_when_checked, all_events_));
    const int64_t elapsed_ns = now_ns - std::exchange(line.checked_ns, now_ns);
    line.is_hot = line.events > 1 && elapsed_ns < events * kEventNs * kTimePerCost;
    const bool is_searching = all_events_ < search_end_ && lines_.faulting_lines() == lines_before_search_;
    if (!line.is_hot || is_searching || (line.has_faulted && quiet_events < kPatience)) return false;
    ++muted_;
    // The loop's other lines are about to be found hot too.
    unmute_ns_ = std::max(unmute_ns_, now_ns + 100 * record::kMicrosecond);
    return true;
  }

  // A line that is not hot shows that the loop is over.
  bool is_time_to_unmute(const WatchedLine& line) const {
    return muted_ > 0 && !line.is_hot && record::now_ns() >= unmute_ns_;
  }

  // `work_ns` is how long that took.
  void note_unmuted(int64_t work_ns) {
    unmute_ns_ =
        record::now_ns() + (work_ns + std::exchange(muted_, 0) * kEventsPerCheck * kEventNs) * kTimePerCost;
    if (!lines_.take_unexplained_fault()) return;
    // A muted line may be the one that faults, so none is muted until another line is seen to fault.
    search_end_ = all_events_ + kPatience;
    lines_before_search_ = lines_.faulting_lines();
  }

 private:
  static constexpr int64_t kEventNs = 100;     // roughly what one costs
  static constexpr int64_t kTimePerCost = 50;  // so events may take 2% of the time
  static constexpr int64_t kEventsPerCheck = 256;
  // A sweep over an array faults at least once in each MiB.
  static constexpr uint32_t kPatience = 1 << 20;

  FaultLines& lines_;
  uint64_t all_events_ = 0;
  int64_t muted_ = 0;
  int64_t unmute_ns_ = 0;
  uint64_t search_end_ = 0;
  uint32_t lines_before_search_ = 0;
};

}  // namespace uvmprof::collector::python

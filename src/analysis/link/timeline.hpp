// Which launches may be on a GPU at the time being linked.
//
// A launch with times is there for those times. One without (a prefetch, or a kernel whose times were lost)
// may be there from its call, or the end of the work before it on its stream, until a wait or later work
// shows that it has finished:
//
//   host     launch a   prefetch p   launch b                   wait
//   stream      [ a ........ ]                [ b ...... ]
//   p may be there           |................|
#pragma once

#include <deque>
#include <functional>
#include <queue>

#include "analysis/link/gpu_clock.hpp"
#include "analysis/link/launch_rows.hpp"

namespace uvmprof::analysis {

// A launch that may have raised a fault.
struct RunningLaunch {
  Launch* launch;
  bool on_time;               // by the tightest reading of the clocks, and not only within their tolerance
  bool ran_when_seen = true;  // it was still, or already, running when the driver reached the fault
};

class Timeline {
 public:
  // `on_end` is told of each launch that has times, at the moment that it ends.
  Timeline(Process& process, std::function<void(Launch&)> on_end)
      : process_(process), rows_(process), on_end_(std::move(on_end)) {}

  void add(uint32_t context, std::span<const LaunchPtr> launches);
  void synchronize(const record::Synchronize& wait);
  // A call that waits for the GPU without promising which work.
  void note_implicit_wait(int64_t time_ns);
  void destroy_context(const record::ContextDestroyed& destroyed);
  // From now on, the host may learn that the work launched so far has finished.
  void note_possible_wait(int64_t time_ns) { possible_wait_ns_ = time_ns; }
  // CUPTI shows no kernel that another kernel launches, and ends the parent without waiting for it. So from
  // now on, a kernel may be there for as long as one without times.
  void expect_child_kernels() { has_child_kernels_ = true; }
  bool is_window_open() const { return window_open_; }
  void set_window(bool open) { window_open_ = open; }

  void advance(int64_t now_ns) {
    if (now_ns >= next_change_ns_) apply_changes(now_ns);
  }

  // Replaces `out`, in the order of their ids. False if they are too many to be worth listing.
  bool running(DeviceId device, int64_t seen_ns, Interval raised, std::vector<RunningLaunch>& out) const;

  // The prefetches that may be moving this range to `destination` (no id for the host, and
  // nullopt for any GPU): one for each stream.
  void prefetches(int64_t time_ns, AddressRange range, std::optional<DeviceId> destination,
                  std::vector<RunningLaunch>& out);
  // Marks the prefetches before this one on its stream as over.
  void note_prefetching(const Launch& prefetch, int64_t time_ns);

  // A kernel that this thread may not assume finished, on `stream` or, without one, on any.
  Launch* unsynchronized_kernel(uint32_t thread, StreamId stream, int64_t time_ns);

  void finish();

 private:
  struct Stream {
    uint32_t context = 0;
    int64_t busy_until_ns = 0;
    std::deque<LaunchPtr> unfinished;  // those without times
  };

  struct Change {
    int64_t time_ns;
    LaunchPtr launch;
    bool operator>(const Change& other) const {
      return time_ns != other.time_ns ? time_ns > other.time_ns : launch->id > other.launch->id;
    }
  };
  using Changes = std::priority_queue<Change, std::vector<Change>, std::greater<>>;

  void schedule(Changes& changes, int64_t time_ns, LaunchPtr launch);
  void finish_before(Stream& stream, int64_t called_before_ns, int64_t done_ns);
  void abandon(Stream& stream, size_t keep, bool at_teardown);
  void apply_changes(int64_t now_ns);
  void retire(Launch& launch, bool at_teardown);
  void apply_wait(int64_t time_ns);

  Process& process_;
  LaunchRows rows_;
  std::function<void(Launch&)> on_end_;
  bool window_open_ = true;
  bool has_child_kernels_ = false;
  int64_t possible_wait_ns_ = INT64_MIN;
  uint64_t kernels_without_times_ = 0;

  std::unordered_map<StreamId, Stream> streams_;
  Changes starts_;
  Changes ends_;
  Changes retirements_;
  int64_t next_change_ns_ = INT64_MAX;
  // By latest time and id, the latest first, so that a search stops before the many that have ended and only
  // linger.
  std::map<std::pair<int64_t, LaunchId>, LaunchPtr, std::greater<>> present_;
  std::map<LaunchId, LaunchPtr> present_prefetches_;

  std::map<StreamId, LaunchPtr> last_unwaited_kernels_;
  std::priority_queue<int64_t, std::vector<int64_t>, std::greater<>> implicit_waits_;
};

}  // namespace uvmprof::analysis

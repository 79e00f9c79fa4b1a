#include "analysis/link/timeline.hpp"

#include "record/clock.hpp"

namespace uvmprof::analysis {
namespace {

using record::kMicrosecond;
using record::LaunchKind;

// CUPTI's times and the driver's can disagree by tens of microseconds, and usually do by about one.
constexpr int64_t kToleranceNs = 30 * kMicrosecond;
constexpr int64_t kTightToleranceNs = 2 * kMicrosecond;
// The driver can still be working through a kernel's duplicate faults after the kernel has ended.
constexpr int64_t kLingerNs = 2000 * kMicrosecond;

constexpr size_t kMostRunning = 4096;
constexpr size_t kMostUnfinished = 1 << 16;  // on one stream

}  // namespace

void Timeline::schedule(Changes& changes, int64_t time_ns, LaunchPtr launch) {
  changes.push({time_ns, std::move(launch)});
  next_change_ns_ = std::min(next_change_ns_, time_ns);
}

void Timeline::add(uint32_t context, std::span<const LaunchPtr> launches) {
  if (launches.empty()) return;
  Stream& stream = streams_[launches.front()->stream];
  stream.context = context;
  // The nodes of a graph are ordered against the stream's other work, but not against each other.
  const int64_t free_from_ns = stream.busy_until_ns;
  if (const Launch& first = *launches.front(); first.start_ns && !first.lacks_call)
    finish_before(stream, INT64_MAX, *first.start_ns);
  for (const LaunchPtr& launch : launches) {
    launch->in_window = window_open_;
    if (launch->rejected) {
      launch->done_ns = launch->call_ns;
      rows_.write(*launch, false);
      continue;
    }
    launch->earliest_ns = launch->start_ns.value_or(std::max(launch->call_ns, free_from_ns));
    const bool may_have_children =
        has_child_kernels_ && launch->is(LaunchKind::kernel) && !launch->lacks_call;
    if (launch->end_ns && !may_have_children) launch->done_ns = launch->end_ns;
    if (launch->done_ns) {
      launch->latest_ns = std::max(*launch->done_ns, launch->earliest_ns);
      if (!launch->lacks_call) stream.busy_until_ns = std::max(stream.busy_until_ns, launch->latest_ns);
      schedule(ends_, launch->latest_ns, launch);
    } else {
      stream.unfinished.push_back(launch);
    }
    if (process_.records(record::EventKind::gpu_fault) || process_.records(record::EventKind::migration)) {
      schedule(starts_, launch->earliest_ns - kToleranceNs, launch);
    }
    if (!launch->is(LaunchKind::kernel)) continue;
    kernels_without_times_ += launch->end_ns ? 0 : 1;
    if (launch->lacks_call) continue;
    LaunchPtr& last = last_unwaited_kernels_[launch->stream];
    if (!last || last->latest_ns <= launch->latest_ns || !last->end_ns) last = launch;
  }
  abandon(stream, kMostUnfinished, false);
}

void Timeline::finish_before(Stream& stream, int64_t called_before_ns, int64_t done_ns) {
  for (; !stream.unfinished.empty() && stream.unfinished.front()->call_ns <= called_before_ns;
       stream.unfinished.pop_front()) {
    Launch& launch = *stream.unfinished.front();
    launch.done_ns = done_ns;
    const bool is_present = present_.erase({launch.latest_ns, launch.id}) > 0;
    launch.latest_ns = std::max(std::min(launch.latest_ns, done_ns), launch.earliest_ns);
    if (is_present) present_[{launch.latest_ns, launch.id}] = stream.unfinished.front();
    schedule(ends_, launch.latest_ns, stream.unfinished.front());
  }
}

void Timeline::abandon(Stream& stream, size_t keep, bool at_teardown) {
  for (; stream.unfinished.size() > keep; stream.unfinished.pop_front())
    retire(*stream.unfinished.front(), at_teardown);
}

void Timeline::apply_wait(int64_t time_ns) {
  // Events and blocking streams order work in ways that are not recorded, so any wait is taken to cover
  // whatever had ended by then. That keeps the list of unsynchronised accesses a lower bound.
  std::erase_if(last_unwaited_kernels_, [&](const auto& entry) {
    const Launch& kernel = *entry.second;
    return kernel.end_ns.value_or(kernel.call_ns + kToleranceNs) <= time_ns + kToleranceNs;
  });
}

void Timeline::synchronize(const record::Synchronize& wait) {
  const StreamId waited = process_.stream(wait.context, wait.stream);
  const auto cover = [&](StreamId id, Stream& stream) {
    finish_before(stream, wait.covers_ns, wait.time_ns);
    const auto last = last_unwaited_kernels_.find(id);
    if (last != last_unwaited_kernels_.end() && last->second->call_ns <= wait.covers_ns)
      last_unwaited_kernels_.erase(last);
  };
  if (wait.stream != record::kAllStreams) {
    cover(waited, streams_[waited]);
  } else {
    for (auto& [id, stream] : streams_) {
      if (stream.context == wait.context) cover(id, stream);
    }
    // Programs that make a stream for each task would otherwise make every wait slower.
    std::erase_if(streams_, [&](const auto& entry) {
      return entry.second.unfinished.empty() && entry.second.busy_until_ns <= wait.time_ns;
    });
  }
  apply_wait(wait.time_ns);
  if (!window_open_ || process_.keeps_only_crash_evidence() || !process_.take_event_row()) return;
  profile::Tables& tables = process_.tables;
  tables.synchronizations.add({.process_id = process_.id,
                               .thread_id = unless_zero(wait.thread),
                               .stream_id = waited,
                               .site_id = process_.code.place(wait.stack).site,
                               .call_ns = tables.time(std::clamp<int64_t>(wait.call_ns, 0, wait.time_ns)),
                               .return_ns = tables.time(wait.time_ns)});
}

void Timeline::destroy_context(const record::ContextDestroyed& destroyed) {
  for (auto& [id, stream] : streams_) {
    if (stream.context == destroyed.context) abandon(stream, 0, true);
  }
  apply_wait(destroyed.time_ns);
}

void Timeline::note_implicit_wait(int64_t time_ns) {
  implicit_waits_.push(time_ns);
  next_change_ns_ = std::min(next_change_ns_, time_ns);
}

void Timeline::retire(Launch& launch, bool at_teardown) {
  launch.retired = true;
  launch.in_window |= window_open_;
  if (launch.is(LaunchKind::prefetch) && launch.end_ns && launch.done_ns) {
    launch.end_ns = std::max(*launch.start_ns, std::min(*launch.end_ns, *launch.done_ns));
  }
  rows_.write(launch, at_teardown);
  present_prefetches_.erase(launch.id);
  present_.erase({launch.latest_ns, launch.id});
}

void Timeline::apply_changes(int64_t now_ns) {
  const auto take_due = [now_ns](Changes& changes) {
    LaunchPtr launch;
    if (changes.empty() || changes.top().time_ns > now_ns) return launch;
    launch = changes.top().launch;
    changes.pop();
    return launch;
  };
  while (const LaunchPtr launch = take_due(starts_)) {
    if (launch->retired || launch->latest_ns < now_ns - kToleranceNs) continue;
    if (launch->is(LaunchKind::prefetch)) {
      present_prefetches_[launch->id] = launch;
    } else {
      present_[{launch->latest_ns, launch->id}] = launch;
    }
  }
  while (const LaunchPtr launch = take_due(ends_)) {
    if (launch->end_ns) on_end_(*launch);
    retirements_.push({launch->latest_ns + (launch->was_candidate ? kLingerNs : kToleranceNs), launch});
  }
  while (const LaunchPtr launch = take_due(retirements_)) retire(*launch, false);
  for (; !implicit_waits_.empty() && implicit_waits_.top() <= now_ns; implicit_waits_.pop())
    apply_wait(implicit_waits_.top());
  next_change_ns_ = implicit_waits_.empty() ? INT64_MAX : implicit_waits_.top();
  for (const Changes* changes : {&starts_, &ends_, &retirements_}) {
    if (!changes->empty()) next_change_ns_ = std::min(next_change_ns_, changes->top().time_ns);
  }
}

bool Timeline::running(DeviceId device, int64_t seen_ns, Interval raised,
                       std::vector<RunningLaunch>& out) const {
  out.clear();
  if (present_.size() > kMostRunning) return false;
  const int64_t since_ns = std::min(seen_ns, raised.earliest_ns - kToleranceNs);
  for (const auto& [key, launch] : present_) {
    if (key.first < since_ns) break;
    // A copy between GPUs can fault on either.
    const bool on_device =
        !device || !launch->device || launch->device == device || launch->is(LaunchKind::memcpy);
    if (!on_device || launch->earliest_ns > raised.latest_ns + kToleranceNs) continue;
    const bool has_ended = launch->latest_ns < seen_ns;
    const bool on_time = launch->earliest_ns <= raised.latest_ns + kTightToleranceNs &&
                         (!has_ended || launch->latest_ns >= raised.earliest_ns + kTightToleranceNs);
    out.push_back({launch.get(), on_time, !has_ended && launch->earliest_ns <= seen_ns + kTightToleranceNs});
  }
  const auto id = [](const RunningLaunch& one) { return one.launch->id; };
  std::ranges::reverse(out);
  if (!std::ranges::is_sorted(out, {}, id)) std::ranges::sort(out, {}, id);
  return true;
}

void Timeline::prefetches(int64_t time_ns, AddressRange range, std::optional<DeviceId> destination,
                          std::vector<RunningLaunch>& out) {
  out.clear();
  size_t looked_at = 0;
  for (const auto& [id, launch] : present_prefetches_) {
    if (++looked_at > kMostRunning) return;
    if (!launch->covers(range)) continue;
    if (const DeviceId goal = process_.device(launch->work.destination);
        destination ? goal != destination : !goal)
      continue;
    // A stream does its prefetches in turn, and a repeated one finds nothing left to move.
    const RunningLaunch one{launch.get(), launch->latest_ns >= time_ns};
    const auto earlier = std::find_if(
        out.begin(), out.end(),
        [&, &launch = launch](const RunningLaunch& other) { return other.launch->stream == launch->stream; });
    if (earlier == out.end()) {
      out.push_back(one);
    } else if (!earlier->on_time) {
      *earlier = one;
    }
  }
}

void Timeline::note_prefetching(const Launch& prefetch, int64_t time_ns) {
  finish_before(streams_[prefetch.stream], prefetch.call_ns - 1, time_ns);
}

Launch* Timeline::unsynchronized_kernel(uint32_t thread, StreamId stream, int64_t time_ns) {
  for (const auto& [id, kernel] : last_unwaited_kernels_) {
    if (stream && id != stream) continue;
    // Another thread may be a stream's callback, which is in order unless a kernel is really running.
    const bool is_unfinished = kernel->end_ns && time_ns <= *kernel->end_ns;
    const bool is_running = is_unfinished && kernel->earliest_ns <= time_ns;
    const bool is_its_own =
        kernel->thread == thread || (thread == 0 && kernel->thread == process_.main_thread());
    const bool was_not_waited_for = process_.sees_every_call() && kernel->call_ns > possible_wait_ns_;
    if ((is_running || (is_its_own && (is_unfinished || was_not_waited_for))) &&
        (kernel->has_row || !kernel->retired))
      return kernel.get();
  }
  return nullptr;
}

void Timeline::finish() {
  apply_changes(INT64_MAX);
  for (auto& [id, stream] : streams_) abandon(stream, 0, true);
  streams_.clear();
  last_unwaited_kernels_.clear();
  rows_.flush();
  if (kernels_without_times_ > 0 && process_.records(record::EventKind::launch_time)) {
    process_.coverage.define(record::CoverageReport{kernels_without_times_, record::EventKind::launch_time,
                                                    record::Coverage::lossy});
  }
}

}  // namespace uvmprof::analysis

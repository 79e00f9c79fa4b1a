#include "cupti/paging_source.hpp"

#include "base/error.hpp"
#include "cupti/activity.hpp"
#include "cupti/failures.hpp"
#include "cupti/host_copies.hpp"
#include "cupti/modules.hpp"
#include "cupti/periodic_thread.hpp"
#include "cupti/platform.hpp"
#include "cupti/subscription.hpp"
#include "record/handover.hpp"
#include "uvm/event_queue.hpp"
#include "uvm/probation.hpp"

namespace uvmprof::cupti {
namespace {

using namespace std::chrono_literals;
using record::bit;
using record::Detail;
using record::EventKind;
using record::Source;

constexpr uint32_t kPagingSlots = 1 << 18;
// Fatal faults have their own queue, so that a storm of ordinary ones cannot crowd them out.
constexpr uint32_t kFatalSlots = 1 << 10;

// How late an event may be published. The driver defers a migration until its copy has finished.
constexpr int64_t kDriverLagNs = 150 * record::kMillisecond;
constexpr int64_t kCuptiLagNs = record::kSecond;

// CUPTI reads its own ring of paging events when it is flushed, and loses what did not fit.
constexpr auto kPagingFlushPause = 2ms;
constexpr auto kFlushPause = 40ms;

struct Queue {
  uvm::EventQueue events;
  uint32_t next_slot = 0;
};

struct Paging {
  std::mutex mutex;
  std::vector<Queue> queues;  // the fatal one, then the ordinary one
  std::vector<Queue> abandoned;
  std::atomic<Source> source = Source::driver;
  bool has_cupti = false;
  uvm::Decoder decoder;
  std::optional<uvm::Probation> probation;
  bool was_always_open = true;
  record::ByteCounters counted{};
  uint32_t kinds = 0;  // those that the window switches
  bool window_open = true;
  int64_t opened_ns = 0;
  bool profiler_started = false;
  bool published = true;  // whether the driver last agreed to publish its deferred events
  std::array<uint64_t, record::kEventKinds> dropped{};
  std::vector<record::Processor> processors;
  record::Buffer decoded;

  std::atomic<int64_t> activity_settled_ns = 0;
  std::once_flag devices_recorded;
  PeriodicThread queue_thread;
  // CUPTI's flush can wait on the program's own calls, and the ring must not fill meanwhile.
  PeriodicThread activity_thread;
};

// For a signal handler, which can take no lock.
std::atomic<const uvm::EventQueue*> queue_to_publish = nullptr;
std::atomic<pid_t> queue_owner = 0;

uint32_t wanted_kinds(Detail detail, Source source) {
  // CUPTI has no fatal faults: the last ordinary fault stands in for them.
  if (detail == Detail::crash) return source == Source::cupti ? bit(EventKind::gpu_fault) : 0;
  const uint32_t faults = bit(EventKind::cpu_fault) | bit(EventKind::gpu_fault) | bit(EventKind::thrashing) |
                          bit(EventKind::throttling);
  return detail == Detail::faults ? faults : faults | uvm::kDeferredKinds;
}

std::string distrust_note(const std::string& why) {
  return "driver " + uvm::driver_version() + " is newer than this uvmprof, and " + why;
}

// Returns what went wrong, or nothing.
std::string open_queues(Paging& paging, uint32_t kinds) try {
  std::vector<Queue> queues;
  queues.push_back({uvm::EventQueue(kFatalSlots)});
  if (kinds != 0) queues.push_back({uvm::EventQueue(kPagingSlots)});
  // Counting starts first, so that no event is of bytes that were not counted.
  const bool counts = kinds != 0 && queues.back().events.count_bytes();
  paging.decoder.branch = uvm::branch_of(uvm::driver_version());
  paging.decoder.checks_entries = paging.decoder.branch > uvm::kNewestKnownBranch;
  if (paging.decoder.checks_entries && kinds != 0 && !counts)
    return distrust_note("it refused to count the bytes that it migrates");
  if (!queues.front().events.enable(bit(EventKind::fatal_fault)) || !queues.back().events.enable(kinds)) {
    return "the driver refused to enable its events";
  }
  std::vector<int> rings;
  for (const Queue& queue : queues) rings.push_back(queue.events.ring().file());
  record::send_handover(recorder().settings(), record::Handed::rings, recorder().journal().name(), rings);
  paging.queues = std::move(queues);
  if (counts) recorder().add(paging.counted);
  if (paging.decoder.checks_entries && (kinds & bit(EventKind::migration)) != 0) paging.probation.emplace();
  queue_owner = getpid();
  queue_to_publish = &paging.queues.back().events;
  return {};
} catch (const Error& error) {
  return error.what();
}

// Returns the kinds that it gives.
uint32_t start_cupti_source(Paging& paging) {
  paging.source = Source::cupti;
  paging.kinds = wanted_kinds(recorder().settings().detail, Source::cupti);
  const std::string obstacle = paging.has_cupti ? start_paging_activity(paging.kinds) : "";
  recorder().fact(record::FactKey::source_note, obstacle);
  return paging.has_cupti && obstacle.empty() ? paging.kinds : 0;
}

// Journals what is recorded from now on, and returns that.
uint32_t announce_source(Paging& paging, uint32_t paging_kinds) {
  const Detail detail = recorder().settings().detail;
  uint32_t recorded = paging_kinds;
  if (paging.has_cupti) recorded |= bit(EventKind::launch) | bit(EventKind::allocation);
  if (paging.has_cupti && detail != Detail::crash) recorded |= bit(EventKind::launch_time);
  recorder().add(
      record::Recording{.kinds = recorded,
                        .source = paging.source,
                        .detail = detail,
                        .sees_every_call = paging.has_cupti,
                        .is_on_probation = paging.source == Source::driver && paging.decoder.checks_entries});
  return recorded;
}

void choose_source(Paging& paging) {
  const record::Settings& settings = recorder().settings();
  uint32_t recorded = 0;
  if (settings.source != Source::cupti) {
    paging.kinds = wanted_kinds(settings.detail, Source::driver);
    const std::string obstacle = open_queues(paging, paging.kinds);
    recorder().fact(record::FactKey::source_note, obstacle);
    if (obstacle.empty()) recorded = paging.kinds | bit(EventKind::fatal_fault);
  }
  if (recorded == 0 && settings.source != Source::driver) recorded = start_cupti_source(paging);
  recorded = announce_source(paging, recorded);

  const uint32_t asked = paging.kinds | bit(EventKind::launch) | bit(EventKind::allocation);
  recorder().report_each(asked & ~recorded, record::Coverage::not_recorded);
  // With no callback to say when CUDA was ready, the program may have faulted before the queue was open.
  if (!paging.has_cupti) recorder().report_each(recorded, record::Coverage::unknown);
}

// The queues stay open but silent, since a signal handler may be about to use one.
void abandon_queues(Paging& paging, const std::string& why) {
  queue_to_publish = nullptr;
  const uint32_t kinds = paging.kinds | bit(EventKind::fatal_fault);
  for (Queue& queue : paging.queues) queue.events.disable(kinds);
  paging.abandoned = std::exchange(paging.queues, {});
  recorder().fact(record::FactKey::source_note, distrust_note(why));
  recorder().report_each(kinds, record::Coverage::lossy);
  if (recorder().settings().source == Source::driver) return void(announce_source(paging, 0));
  announce_source(paging, start_cupti_source(paging));
  paging.activity_thread.set_pause(kPagingFlushPause);
}

void update_window(Paging& paging) {
  const record::Settings& settings = recorder().settings();
  const int64_t now_ns = record::now_ns();
  const bool open = now_ns >= settings.open_ns && now_ns < settings.close_ns &&
                    (paging.profiler_started || !settings.follows_profiler_api);
  if (open == std::exchange(paging.window_open, open)) return;
  recorder().add(record::Window{now_ns, open});
  paging.was_always_open = false;
  if (open) paging.opened_ns = now_ns;
  keep_paging_activity_between(paging.opened_ns, open ? INT64_MAX : now_ns);
  if (paging.queues.size() < 2) return;
  const uvm::EventQueue& events = paging.queues.back().events;
  events.publish_deferred();
  if (!(open ? events.enable(paging.kinds) : events.disable(paging.kinds))) {
    recorder().report(EventKind::gpu_fault, record::Coverage::unknown);
  }
}

// Entries are journalled together with the ring's position, so whoever drains it next repeats none.
bool drain(Paging& paging, uint32_t ring_number) {
  Queue& queue = paging.queues[ring_number];
  const uvm::Ring& ring = queue.events.ring();
  for (bool any = false;; any = true) {
    paging.decoded.clear();
    const uint32_t slot = ring.decode(queue.next_slot, paging.decoder, paging.decoded);
    if (ring_number == 1 && paging.probation &&
        !paging.probation->accepts(paging.decoded, ring.byte_counters()))
      paging.decoder.found_nonsense = true;
    if (paging.decoder.found_nonsense) return false;
    if (slot == std::exchange(queue.next_slot, slot)) return any;
    paging.decoded.add(record::RingPosition{ring_number, slot});
    recorder().add(paging.decoded);
    ring.release(slot);
  }
}

void report_drops(Paging& paging) {
  for (size_t index = 0; index < record::kEventKinds; ++index) {
    const auto kind = static_cast<EventKind>(index);
    uint64_t dropped = 0;
    for (const Queue& queue : paging.queues) dropped += queue.events.ring().dropped(kind);
    if (dropped > 0 && dropped != std::exchange(paging.dropped[index], dropped))
      recorder().report(kind, record::Coverage::lossy, dropped);
  }
}

// Call after a drain.
void check_counters(Paging& paging) {
  if (paging.queues.empty()) return;
  const record::ByteCounters counted = paging.queues.back().events.ring().byte_counters();
  if (counted != std::exchange(paging.counted, counted)) recorder().add(counted);
  if (paging.decoder.found_nonsense) return abandon_queues(paging, "its events make no sense");
  const bool has_every_migration =
      paging.was_always_open && paging.dropped[static_cast<size_t>(EventKind::migration)] == 0;
  if (paging.probation && has_every_migration && !paging.probation->keeps_up(counted, record::now_ns()))
    abandon_queues(paging, "its events do not add up to the bytes that it counted");
}

void drain_queues(Paging& paging) {
  record_new_modules();
  renew_host_copy_budget();
  const std::lock_guard lock(paging.mutex);
  update_window(paging);
  const int64_t now_ns = record::now_ns();
  if (paging.queues.size() > 1) {
    paging.published = paging.queues.back().events.publish_deferred();
    drain(paging, 1);
  }
  if (!paging.queues.empty() && drain(paging, 0)) record_host_mappings();
  report_drops(paging);
  check_counters(paging);

  const int64_t settled_ns = paging.activity_settled_ns;
  const int64_t events_ns = paging.source == Source::cupti ? settled_ns - kCuptiLagNs : now_ns - kDriverLagNs;
  recorder().add(record::Watermark{events_ns, settled_ns});
}

}  // namespace

void start_paging_source(const std::string& cupti_obstacle) {
  Paging& paging = process_state<Paging>();
  {
    const std::lock_guard lock(paging.mutex);
    paging.has_cupti = cupti_obstacle.empty();
    if (!paging.has_cupti)
      recorder().fact(record::FactKey::source_note,
                      cupti_obstacle + ", so there are no launches or allocations");
    choose_source(paging);
    update_window(paging);
    // So that a window which closes later is not taken for one that never opened.
    if (paging.window_open) recorder().add(record::Window{record::now_ns(), true});
  }
  paging.activity_thread.start(paging.source == Source::cupti ? kPagingFlushPause : kFlushPause, [&paging] {
    std::call_once(paging.devices_recorded, record_devices);
    const bool has_activity = recorder().settings().detail != Detail::crash || paging.source == Source::cupti;
    const bool flushes = paging.has_cupti && is_still_subscribed() && has_activity;
    paging.activity_settled_ns = flushes ? flush_complete_activity() : record::now_ns();
  });
  paging.queue_thread.start(10ms, [&paging] {
    drain_queues(paging);
    recorder().journal().prepare_next_segment();
  });
}

void record_processors() {
  Paging& paging = process_state<Paging>();
  const std::lock_guard lock(paging.mutex);
  if (paging.queues.empty()) return;
  const std::vector<record::Processor> processors = paging.queues.front().events.processors();
  const auto same = [](const auto& left, const auto& right) {
    return left.index == right.index && left.uuid == right.uuid;
  };
  if (std::equal(processors.begin(), processors.end(), paging.processors.begin(), paging.processors.end(),
                 same))
    return;
  for (const record::Processor& processor : processors) recorder().add(processor);
  paging.processors = processors;
}

void set_profiler_started(bool started) {
  Paging& paging = process_state<Paging>();
  const std::lock_guard lock(paging.mutex);
  paging.profiler_started = started;
  update_window(paging);
}

void publish_before_death() {
  const uvm::EventQueue* queue = queue_to_publish;
  // The child of a vfork shares this memory, and is not the process being recorded.
  if (queue == nullptr || !is_recording() || getpid() != queue_owner) return;
  if (!queue->publish_deferred()) return;
  auto none = record::LastFlush::none;
  recorder().journal().status().last_flush.compare_exchange_strong(none, record::LastFlush::driver_events);
}

void finish_paging_source() {
  Paging& paging = process_state<Paging>();
  paging.activity_thread.stop();
  paging.queue_thread.stop();
  record_processors();
  if (is_still_subscribed()) flush_all_activity();
  drain_queues(paging);
  if (!paging.published)
    recorder().report_each(paging.kinds & uvm::kDeferredKinds, record::Coverage::unknown);
  recorder().journal().status().last_flush = record::LastFlush::everything;
}

}  // namespace uvmprof::cupti

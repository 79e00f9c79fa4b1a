#include "uvm/queue_reader.hpp"

#include "base/error.hpp"

namespace uvmprof::uvm {
namespace {

using record::bit;
using record::Coverage;
using record::EventKind;

// Fatal faults have their own queue, so that a storm of ordinary ones cannot crowd them out.
constexpr uint32_t kFatalRing = 0;
constexpr uint32_t kFatalSlots = 1 << 10;
constexpr uint32_t kPagingRing = 1;
constexpr uint32_t kPagingSlots = 1 << 18;

std::string newer_driver_note(const std::string& why) {
  return "driver " + driver_version() + " is newer than this uvmprof, and " + why;
}

}  // namespace

QueueReader::QueueReader(std::span<const int> descriptors, uint32_t paging_kinds, Sink sink)
    : paging_kinds_(paging_kinds), sink_(std::move(sink)) {
  const bool has_paging = paging_kinds != 0;
  queues_.push_back({EventQueue(kFatalSlots, descriptors)});
  if (has_paging) queues_.push_back({EventQueue(kPagingSlots, descriptors)});
  // Counting starts first, so that the counters include every migration that has an event.
  const bool counts = has_paging && queues_.back().events.count_bytes();
  decoder_.branch = branch_of(driver_version());
  decoder_.checks_entries = decoder_.branch > kNewestKnownBranch;
  if (is_on_probation() && has_paging && !counts)
    throw Error(newer_driver_note("it refused to count the bytes that it migrates"));
  if (!queues_.front().events.enable(bit(EventKind::fatal_fault)) ||
      !queues_.back().events.enable(paging_kinds))
    throw Error("the driver refused to enable its events");
  if (counts) write(counted_);
  if (is_on_probation() && (paging_kinds & bit(EventKind::migration)) != 0) probation_.emplace();
}

std::vector<int> QueueReader::ring_files() const {
  std::vector<int> files;
  for (const Queue& queue : queues_) files.push_back(queue.events.ring().file());
  return files;
}

bool QueueReader::drain() {
  if (has_given_up_) return false;
  if (paging_kinds_ != 0) {
    was_published_ = publish_deferred();
    drain_ring(kPagingRing);
  }
  const bool has_fatal_fault = drain_ring(kFatalRing);
  write_drops();
  check_counters();
  return has_fatal_fault;
}

// Entries are written together with the ring's position, so whoever drains it next repeats none.
bool QueueReader::drain_ring(uint32_t number) {
  Queue& queue = queues_[number];
  const Ring& ring = queue.events.ring();
  for (bool any = false;; any = true) {
    records_.clear();
    const uint32_t slot = ring.decode(queue.next_slot, decoder_, records_);
    if (number == kPagingRing && probation_ && !probation_->accepts(records_, ring.byte_counters()))
      decoder_.found_nonsense = true;
    if (decoder_.found_nonsense) return false;
    if (slot == std::exchange(queue.next_slot, slot)) return any;
    records_.add(record::RingPosition{number, slot});
    sink_(records_);
    ring.release(slot);
  }
}

void QueueReader::write_drops() {
  for (size_t index = 0; index < record::kEventKinds; ++index) {
    const auto kind = static_cast<EventKind>(index);
    uint64_t dropped = 0;
    for (const Queue& queue : queues_) dropped += queue.events.ring().dropped(kind);
    if (dropped > 0 && dropped != std::exchange(dropped_[index], dropped))
      report(bit(kind), Coverage::lossy, dropped);
  }
}

void QueueReader::check_counters() {
  const record::ByteCounters counted = queues_.back().events.ring().byte_counters();
  if (counted != std::exchange(counted_, counted)) write(counted);
  if (decoder_.found_nonsense) return give_up("its events make no sense");
  const bool has_every_migration =
      was_always_open_ && dropped_[static_cast<size_t>(EventKind::migration)] == 0;
  if (probation_ && has_every_migration && !probation_->keeps_up(counted, record::now_ns()))
    give_up("its events do not add up to the bytes that it counted");
}

void QueueReader::give_up(const std::string& why) {
  has_given_up_ = true;
  for (const Queue& queue : queues_) queue.events.disable(kinds());
  write(record::Fact{record::FactKey::source_note}, newer_driver_note(why));
  report(kinds(), Coverage::lossy);
}

void QueueReader::set_window(bool open) {
  was_always_open_ = false;
  if (paging_kinds_ == 0 || has_given_up_) return;
  const EventQueue& events = queues_[kPagingRing].events;
  events.publish_deferred();
  if (!(open ? events.enable(paging_kinds_) : events.disable(paging_kinds_)))
    report(bit(EventKind::gpu_fault), Coverage::unknown);
}

void QueueReader::read_processors() {
  std::vector<record::Processor> processors = queues_.front().events.processors();
  const auto same = [](const auto& left, const auto& right) {
    return left.index == right.index && left.uuid == right.uuid;
  };
  if (std::ranges::equal(processors, processors_, same)) return;
  for (const record::Processor& processor : processors) write(processor);
  processors_ = std::move(processors);
}

void QueueReader::finish() {
  if (!was_published_) report(paging_kinds_ & kDeferredKinds, Coverage::unknown);
}

void QueueReader::report(uint32_t kinds, Coverage state, uint64_t lost) {
  for (size_t index = 0; index < record::kEventKinds; ++index) {
    const auto kind = static_cast<EventKind>(index);
    if ((kinds & bit(kind)) != 0) write(record::CoverageReport{lost, kind, state});
  }
}

}  // namespace uvmprof::uvm

#include "uvm/ring.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <bit>

#include "record/clock.hpp"
#include "record/journal_writer.hpp"

namespace uvmprof::uvm {
namespace {

using record::EventKind;

// The control block, the counters and the entries must each be page-aligned, whatever the page size.
constexpr size_t kCountersOffset = 65536;
constexpr size_t kEntriesOffset = 2 * kCountersOffset;
constexpr size_t kEntryBytes = 64;
// Keeps the journal's lock from being held for long.
constexpr uint32_t kMostEntriesAtOnce = 1024;

struct Control {
  std::atomic<uint32_t> get_ahead;
  std::atomic<uint32_t> get_behind;
  std::atomic<uint32_t> put_ahead;
  std::atomic<uint32_t> put_behind;
  std::atomic<uint64_t> dropped[64];
};

// The first type of each kind is the one whose drops count as that kind's losses.
constexpr std::pair<EventKind, EventType> kTypes[] = {
    {EventKind::cpu_fault, EventType::cpu_fault},     {EventKind::gpu_fault, EventType::gpu_fault},
    {EventKind::gpu_fault, EventType::replay},        {EventKind::migration, EventType::migration},
    {EventKind::thrashing, EventType::thrashing},     {EventKind::throttling, EventType::throttle_start},
    {EventKind::throttling, EventType::throttle_end}, {EventKind::remote_map, EventType::remote_map},
    {EventKind::fatal_fault, EventType::fatal_fault}};

// A version 1 entry, whose offsets are the same in every supported driver.
struct Entry {
  const std::byte* bytes;

  template <typename Field>
  Field at(size_t offset) const {
    Field field;
    std::memcpy(&field, bytes + offset, sizeof field);
    return field;
  }
  uint64_t word(size_t offset) const { return at<uint64_t>(offset); }
  int64_t time(size_t offset) const { return at<int64_t>(offset); }
  record::ProcessorIndex processor(size_t offset) const { return at<uint8_t>(offset); }
};

// Up to branch 595 the driver gives its internal number for the cause, and from 620 the public one. For the
// branches between, the numbering is not known.
record::MigrationCause cause_between_host_nodes(uint8_t number, int branch) {
  using enum record::MigrationCause;
  constexpr std::array kInternal{fault,    fault,   access_counters, speculation,
                                 eviction, unknown, prefetch_call};
  if (branch >= 620) return static_cast<record::MigrationCause>(number);
  return branch <= 595 && number < kInternal.size() ? kInternal[number] : unknown;
}

record::Migration decode_migration(Entry entry, int branch) {
  const record::ProcessorIndex from = entry.processor(2);
  const record::ProcessorIndex to = entry.processor(3);
  auto cause = entry.at<record::MigrationCause>(1);
  int64_t copy_ns = entry.time(56) - entry.time(48);
  if (from == record::kCpu && to == record::kCpu) {
    cause = cause_between_host_nodes(entry.at<uint8_t>(1), branch);
    copy_ns = entry.time(32) - entry.time(24);  // there are no GPU times
  }
  return {.time_ns = entry.time(24),
          .end_ns = entry.time(32),
          .copy_ns = std::max<int64_t>(copy_ns, 0),
          .address = entry.word(8),
          .bytes = entry.word(16),
          .from = from,
          .to = to,
          .cause = cause};
}

record::CpuFault decode_cpu_fault(Entry entry) {
  return {.time_ns = entry.time(16),
          .address = entry.word(8),
          .pc = entry.word(32),
          .thread = entry.at<uint32_t>(28),
          .access = entry.at<record::Access>(1)};
}

void decode_entry(Entry entry, int branch, record::Buffer& out) {
  using namespace record;
  const auto throttle = [&](PagingKind kind) {
    out.add(PagingEvent{
        .time_ns = entry.time(16), .address = entry.word(8), .processor = entry.processor(1), .kind = kind});
  };
  switch (entry.at<EventType>(0)) {
    case EventType::cpu_fault: return out.add(decode_cpu_fault(entry));
    case EventType::migration: return out.add(decode_migration(entry, branch));
    case EventType::gpu_fault:
      return out.add(GpuFault{.time_ns = entry.time(16),
                              .gpu_time_ns = entry.time(24),
                              .address = entry.word(8),
                              .batch = entry.at<uint32_t>(32),
                              .processor = entry.processor(3),
                              .access = entry.at<Access>(2),
                              .client = entry.at<Client>(36)});
    case EventType::replay:
      return out.add(Replay{.time_ns = entry.time(8),
                            .gpu_time_ns = entry.time(16),
                            .batch = entry.at<uint32_t>(4),
                            .processor = entry.processor(1),
                            .client = entry.at<Client>(2)});
    case EventType::fatal_fault:
      return out.add(FatalFault{.time_ns = entry.time(16),
                                .address = entry.word(8),
                                .processor = entry.processor(3),
                                .access = entry.at<Access>(2),
                                .reason = entry.at<FatalReason>(4),
                                .fault_type = entry.at<uint8_t>(1)});
    case EventType::thrashing:
      return out.add(PagingEvent{.time_ns = entry.time(32),
                                 .address = entry.word(16),
                                 .bytes = entry.word(24),
                                 .kind = PagingKind::thrashing});
    case EventType::throttle_start: return throttle(PagingKind::throttle_start);
    case EventType::throttle_end: return throttle(PagingKind::throttle_end);
    case EventType::remote_map:
      return out.add(PagingEvent{.time_ns = entry.time(24),
                                 .address = entry.word(8),
                                 .bytes = entry.word(16),
                                 .processor = entry.processor(1),
                                 .kind = PagingKind::remote_map,
                                 .cause = entry.at<RemoteMapCause>(3)});
  }
}

// If a new driver has moved the fields of its entries, the decoded values will break these rules.
bool makes_sense(record::View event, int64_t now_ns) {
  constexpr int64_t kLongestWaitNs = 3600 * record::kSecond;
  constexpr uint64_t kPageBytes = 4096;
  constexpr uint64_t kLargestMigrationBytes = uint64_t{1} << 30;
  constexpr record::ProcessorIndex kLastGpu = 32;
  bool sensible = true;
  event.visit([&]<typename Record>(const Record& record, const auto&...) {
    if constexpr (record::Event<Record>)
      sensible &= record.time_ns > std::max<int64_t>(0, now_ns - kLongestWaitNs) && record.time_ns <= now_ns;
    if constexpr (requires { record.address; }) sensible &= record.address % kPageBytes == 0;
    if constexpr (requires { record.processor; }) sensible &= record.processor <= kLastGpu;
    if constexpr (requires { record.access; }) sensible &= record.access <= record::Access::prefetch;
    if constexpr (requires { record.client; })
      sensible &= record.client <= record::Client::copy_engine && record.processor != record::kCpu;
    if constexpr (std::is_same_v<Record, record::Migration>) {
      sensible &= record.bytes > 0 && record.bytes % kPageBytes == 0 &&
                  record.bytes <= kLargestMigrationBytes && record.from <= kLastGpu &&
                  record.to <= kLastGpu && record.end_ns >= record.time_ns &&
                  record.cause <= record::MigrationCause::access_counters;
    }
  });
  return sensible;
}

bool decode_if_sensible(Entry entry, const Decoder& decoder, record::Buffer& out) {
  record::Buffer one;
  decode_entry(entry, decoder.branch, one);
  if (one.empty() || !makes_sense(record::View(one.bytes().data()), decoder.now_ns())) return false;
  out.append(one.bytes());
  return true;
}

Control& control_of(const Ring& ring) { return *reinterpret_cast<Control*>(ring.control()); }

}  // namespace

uint64_t event_mask(uint32_t kinds) {
  uint64_t mask = 0;
  for (const auto& [kind, type] : kTypes) {
    if ((kinds & record::bit(kind)) != 0) mask |= uint64_t{1} << static_cast<unsigned>(type);
  }
  return mask;
}

std::optional<Ring> Ring::create(uint32_t slots) {
  FileDescriptor file(memfd_create("uvmprof-ring", MFD_CLOEXEC));
  if (!file || !record::reserve_file(file.get(), kEntriesOffset + slots * kEntryBytes)) return std::nullopt;
  return adopt(std::move(file));
}

std::optional<Ring> Ring::adopt(FileDescriptor file) {
  struct stat status {};
  if (fstat(file.get(), &status) != 0 || static_cast<size_t>(status.st_size) <= kEntriesOffset)
    return std::nullopt;
  Ring ring;
  ring.memory_ = Mapping(file.get(), status.st_size, PROT_READ | PROT_WRITE);
  ring.file_ = std::move(file);
  if (!ring.memory_ || !std::has_single_bit(ring.slots())) return std::nullopt;
  return ring;
}

uint32_t Ring::slots() const {
  return static_cast<uint32_t>((memory_.size() - kEntriesOffset) / kEntryBytes);
}

std::byte* Ring::counters() const { return memory_.data() + kCountersOffset; }

std::byte* Ring::entries() const { return memory_.data() + kEntriesOffset; }

uint32_t Ring::decode(uint32_t slot, Decoder& decoder, record::Buffer& out) const {
  const uint32_t mask = slots() - 1;
  const uint32_t end = end_slot();
  slot &= mask;
  for (uint32_t count = 0; slot != end && count < kMostEntriesAtOnce; ++count, slot = (slot + 1) & mask) {
    const Entry entry{entries() + slot * kEntryBytes};
    if (!decoder.checks_entries) {
      decode_entry(entry, decoder.branch, out);
    } else if (decoder.found_nonsense || !decode_if_sensible(entry, decoder, out)) {
      decoder.found_nonsense = true;
      break;
    }
  }
  return slot;
}

uint32_t Ring::end_slot() const {
  return control_of(*this).put_behind.load(std::memory_order_acquire) & (slots() - 1);
}

void Ring::find_cpu_faults(uint32_t slot, uint32_t end, std::vector<record::CpuFault>& out) const {
  for (const uint32_t mask = slots() - 1; slot != end; slot = (slot + 1) & mask) {
    const Entry entry{entries() + slot * kEntryBytes};
    if (entry.at<EventType>(0) == EventType::cpu_fault) out.push_back(decode_cpu_fault(entry));
  }
}

void Ring::release(uint32_t slot) const {
  control_of(*this).get_ahead.store(slot, std::memory_order_release);
  control_of(*this).get_behind.store(slot, std::memory_order_release);
}

uint64_t Ring::dropped(EventKind kind) const {
  for (const auto& [listed, type] : kTypes) {
    if (listed == kind) return control_of(*this).dropped[static_cast<size_t>(type)];
  }
  return 0;
}

record::ByteCounters Ring::byte_counters() const {
  const auto* values = reinterpret_cast<const std::atomic<uint64_t>*>(counters());
  return {.to_device = values[0], .to_host = values[1]};
}

}  // namespace uvmprof::uvm

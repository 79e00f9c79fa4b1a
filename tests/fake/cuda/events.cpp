// Layouts are written as structs after the open driver's uvm_ioctl.h and uvm_types.h, and share nothing with
// the offsets in src/uvm, so that each checks the other.
#include "cuda/events.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "cuda/tool.hpp"

namespace fake {
namespace {

constexpr size_t kEntryBytes = 64;
constexpr int64_t kGpuClockAheadNs = 1'000'000'000'000;
enum Status : uint32_t {
  kOk = 0,
  kWrongKind = 0x16,
  kNotUvm = 0x1b,
  kBadAddress = 0x1e,
  kBadArgument = 0x1f
};

// clang-format off
struct CpuFaultEntry { Type type; Access access; uint32_t cpu; uint64_t address; int64_t time; int32_t pid, thread; uint64_t pc; };
struct MigrationEntry { Type type; uint8_t cause, from, to; uint64_t address, bytes; int64_t begin, end, group, gpu_begin, gpu_end; };
struct GpuFaultEntry { Type type; uint8_t fault_type; Access access; uint8_t gpu; uint16_t unit, client_id; uint64_t address; int64_t time, gpu_time; uint32_t batch; Client client; };
struct ReplayEntry { Type type; uint8_t gpu; Client client; uint32_t batch; int64_t time, gpu_time; };
struct FatalEntry { Type type; uint8_t fault_type; Access access; uint8_t processor, reason; uint64_t address; int64_t time; };
struct ThrashingEntry { Type type; uint64_t processors, address, bytes; int64_t time; };
struct ThrottleEntry { Type type; uint8_t processor; uint64_t address; int64_t time; };
struct RemoteMapEntry { Type type; uint8_t mapper, holder, cause; uint64_t address, bytes; int64_t time, gpu_time; };

struct Control { std::atomic<uint32_t> get_ahead, get_behind, put_ahead, put_behind; std::atomic<uint64_t> dropped[64]; };

struct Tracker { void* entries; uint64_t slots; void* control; uint8_t uuid[16]; uint32_t all_processors; int32_t uvm_fd; };
struct Create515 { Tracker tracker; uint32_t status; };
struct Create550 { Tracker tracker; uint32_t status, version, granted_version; };
struct Create560 { Tracker tracker; uint32_t version, status; };
struct Uuids515 { void* table; uint32_t count, status; };
struct Uuids550 { void* table; uint32_t count, status, granted_version; };
struct Uuids560 { void* table; uint32_t version, status; };
struct Uuids565 { void* table; uint32_t status; };
struct Switch { uint64_t mask; uint32_t status; };
// clang-format on

struct Queue {
  std::byte* entries;
  uint32_t slots;
  Control* control;
  uint64_t mask = 0;
};

// Bytes to a GPU, then bytes to the host.
struct Counters {
  std::atomic<uint64_t>* values;
  uint64_t mask = 0;
};

struct Queues {
  std::mutex mutex;
  std::map<ino_t, Queue> by_descriptor;
  std::map<ino_t, Counters> counters;
  std::vector<Event> deferred;
  std::set<Processor> gpus;
};

void encode(const Event& e, std::byte* slot) {
  const auto put = [&](const auto& entry) {
    std::memcpy(slot, &entry, sizeof entry);
    std::memmove(slot + 8 + settings().shifted, slot + 8, kEntryBytes - 8 - settings().shifted);
    std::memset(slot + 8, 0, settings().shifted);
  };
  const int64_t gpu_ns = e.time_ns + kGpuClockAheadNs;
  switch (e.type) {
    case Type::cpu_fault:
      return put(CpuFaultEntry{e.type, e.access, 0, e.address, e.time_ns, getpid(), gettid(), e.pc});
    case Type::migration:  // its end on the CPU's clock is when the driver noticed
      return put(MigrationEntry{e.type, e.why, e.source, e.processor, e.address, e.bytes, e.time_ns, now_ns(),
                                0, gpu_ns, e.end_ns + kGpuClockAheadNs});
    case Type::gpu_fault:
      return put(GpuFaultEntry{e.type, 2, e.access, e.processor, 0, 0, e.address, e.time_ns, gpu_ns - 1000,
                               e.batch, e.client});
    case Type::replay:
      return put(ReplayEntry{e.type, e.processor, e.client, e.batch, e.time_ns, gpu_ns + 1000});
    case Type::fatal_fault:
      return put(FatalEntry{e.type, 1, e.access, e.processor, e.why, e.address, e.time_ns});
    case Type::thrashing:
      return put(ThrashingEntry{e.type, 1U << e.processor | 1U << e.source, e.address, e.bytes, e.time_ns});
    case Type::throttle_start:
    case Type::throttle_end: return put(ThrottleEntry{e.type, e.processor, e.address, e.time_ns});
    case Type::remote_map:
      return put(RemoteMapEntry{e.type, e.processor, e.source, e.why, e.address, e.bytes, e.time_ns, gpu_ns});
  }
}

bool wants(const Queue& queue, Type type) { return (queue.mask >> static_cast<int>(type) & 1) != 0; }

void publish(Queues& queues, const Event& event) {
  if (Tool* listener = tool) listener->paging(event);
  for (auto& [descriptor, queue] : queues.by_descriptor) {
    if (!wants(queue, event.type)) continue;
    const uint32_t slot = queue.control->put_behind % queue.slots;
    const uint32_t next = (slot + 1) % queue.slots;
    if (next == queue.control->get_behind % queue.slots) {
      ++queue.control->dropped[static_cast<int>(event.type)];
      continue;
    }
    encode(event, queue.entries + slot * kEntryBytes);
    queue.control->put_ahead = next;
    queue.control->put_behind = next;
  }
}

// A second mapping of the same pages, which stays when the client's goes. Null unless they are page-aligned.
void* pin(void* start, size_t bytes) {
  void* pinned = mremap(start, 0, bytes, MREMAP_MAYMOVE);
  return pinned == MAP_FAILED ? nullptr : pinned;
}

ino_t identity(int fd) {
  struct stat status {};
  fstat(fd, &status);
  return status.st_ino;
}

template <typename Request>
Status create_queue(Queues& queues, int fd, Request& request) {
  const Tracker& tracker = request.tracker;
  if constexpr (requires { request.version; }) {
    if (request.version != 1) return kBadArgument;
  }
  if (const Node node = node_of(tracker.uvm_fd); node != Node::uvm) {
    return node == Node::uvm_memory_manager ? kWrongKind : kNotUvm;
  }
  if (tracker.slots == 0) {
    const Counters counters{static_cast<std::atomic<uint64_t>*>(pin(tracker.control, kPageBytes))};
    return counters.values != nullptr && queues.counters.emplace(identity(fd), counters).second ? kOk
                                                                                                : kBadAddress;
  }
  if (tracker.slots < 2 || !std::has_single_bit(tracker.slots)) return kBadArgument;
  const Queue queue{static_cast<std::byte*>(pin(tracker.entries, tracker.slots * kEntryBytes)),
                    static_cast<uint32_t>(tracker.slots),
                    static_cast<Control*>(pin(tracker.control, sizeof(Control)))};
  if (queue.entries == nullptr || queue.control == nullptr) return kBadAddress;
  if constexpr (requires { request.granted_version; }) request.granted_version = 1;
  return queues.by_descriptor.emplace(identity(fd), queue).second ? kOk : kBadArgument;
}

template <typename Request>
Status list_uuids(Queues& queues, int /*fd*/, Request& request) {
  if constexpr (requires { request.version; }) {
    if (request.version != 1) return kBadArgument;
  }
  if constexpr (requires { request.granted_version; }) {
    if (request.count != 0) return kBadArgument;  // the driver would give the second version's indices
    request.granted_version = 1;
  }
  std::array<std::array<uint8_t, 16>, 33> table{{{0xc9}}};
  for (const Processor gpu : queues.gpus) table[gpu] = uuid_of(gpu);
  std::memcpy(request.table, &table, sizeof table);
  return kOk;
}

template <bool enable>
Status switch_events(Queues& queues, int fd, Switch& request) {
  constexpr uint64_t kPublicEvents = 0x7ffe;
  const auto queue = queues.by_descriptor.find(identity(fd));
  if (queue == queues.by_descriptor.end() || (request.mask & ~kPublicEvents) != 0) return kBadArgument;
  queue->second.mask = enable ? queue->second.mask | request.mask : queue->second.mask & ~request.mask;
  return kOk;
}

Status enable_counters(Queues& queues, int fd, Switch& request) {
  const auto counters = queues.counters.find(identity(fd));
  if (counters == queues.counters.end()) return kBadArgument;
  counters->second.mask |= request.mask;
  return kOk;
}

void count(Queues& queues, const Event& event) {
  if (event.type != Type::migration || (event.source == kCpu) == (event.processor == kCpu)) return;
  const int index = event.source == kCpu ? 0 : 1;
  for (auto& [descriptor, counters] : queues.counters) {
    if ((counters.mask >> index & 1) != 0)
      counters.values[index] += event.bytes * settings().counted_percent / 100;
  }
}

std::array<int, 3> driver_version() {
  std::array<int, 3> number{};
  std::sscanf(settings().driver.c_str(), "%d.%d.%d", &number[0], &number[1], &number[2]);
  return number;
}

}  // namespace

void emit(const Event& event) {
  Queues& queues = instance<Queues>();
  const std::lock_guard lock(queues.mutex);
  count(queues, event);
  const bool deferred = event.type == Type::migration || event.type == Type::replay ||
                        (event.type == Type::remote_map && event.processor != kCpu);
  if (!deferred) return publish(queues, event);
  Tool* listener = tool;
  bool wanted = listener != nullptr && listener->wants(event);
  for (const auto& [descriptor, queue] : queues.by_descriptor) wanted |= wants(queue, event.type);
  if (wanted) queues.deferred.push_back(event);
}

void publish_deferred() {
  Queues& queues = instance<Queues>();
  const std::lock_guard lock(queues.mutex);
  const int64_t noticed_ns = now_ns();
  std::erase_if(queues.deferred, [&](const Event& event) {
    if (event.end_ns <= noticed_ns) publish(queues, event);
    return event.end_ns <= noticed_ns;
  });
}

void register_gpu(Processor gpu) {
  Queues& queues = instance<Queues>();
  const std::lock_guard lock(queues.mutex);
  queues.gpus.insert(gpu);
}

int handle_request(int fd, Node node, unsigned long number, void* parameters) {
  const bool refused = failing("ioctl" + std::to_string(number));
  const auto serve = [&]<typename Request>(Status (*handler)(Queues&, int, Request&)) {
    Queues& queues = instance<Queues>();
    const std::lock_guard lock(queues.mutex);
    Request& request = *static_cast<Request*>(parameters);
    request.status = refused ? kBadArgument : handler(queues, fd, request);
    return 0;
  };
  const std::array<int, 3> version = driver_version();
  const bool before_550 = version < std::array{550, 40, 53};
  if (node == Node::tools && number == 56) {
    if (before_550 || version[0] >= 565) return serve(create_queue<Create515>);
    return version[0] < 560 ? serve(create_queue<Create550>) : serve(create_queue<Create560>);
  }
  if (node == Node::tools && number == 58) return serve(switch_events<true>);
  if (node == Node::tools && number == 59) return serve(switch_events<false>);
  if (node == Node::tools && number == 60) return serve(enable_counters);
  if (node == Node::uvm && number == 64) {
    if (version[0] >= 560)
      return version[0] < 565 ? serve(list_uuids<Uuids560>) : serve(list_uuids<Uuids565>);
    return before_550 ? serve(list_uuids<Uuids515>) : serve(list_uuids<Uuids550>);
  }
  if (node != Node::uvm || number != 67) return EINVAL;
  sleep_until(now_ns() + settings().publish_ms * 1'000'000);
  if (!refused) publish_deferred();
  *static_cast<uint32_t*>(parameters) = refused ? kBadArgument : kOk;
  return 0;
}

}  // namespace fake

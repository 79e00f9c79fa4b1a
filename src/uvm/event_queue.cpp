#include "uvm/event_queue.hpp"

#include <sys/ioctl.h>

#include <cstring>

#include "base/error.hpp"
#include "base/files.hpp"

namespace uvmprof::uvm {
namespace {

constexpr unsigned long kCreateTracker = 56;
constexpr unsigned long kEnableEvents = 58;
constexpr unsigned long kDisableEvents = 59;
constexpr unsigned long kEnableCounters = 60;
constexpr unsigned long kProcessorUuids = 64;
constexpr unsigned long kPublishDeferred = 67;

constexpr uint32_t kVersion1 = 1;
constexpr uint32_t kRequestFailed = UINT32_MAX;

// Larger than any branch's parameters, and zero where they are not set.
class Request {
 public:
  template <typename Field>
  Request& set(size_t offset, Field value) {
    std::memcpy(bytes_ + offset, &value, sizeof value);
    return *this;
  }

  Request& set_version(size_t offset) { return offset == 0 ? *this : set(offset, kVersion1); }

  // The driver's status: ioctl itself succeeds even when the request fails.
  uint32_t send(int fd, unsigned long number, size_t status_offset) {
    if (ioctl(fd, number, bytes_) != 0) return kRequestFailed;
    uint32_t status = 0;
    std::memcpy(&status, bytes_ + status_offset, sizeof status);
    return status;
  }

 private:
  alignas(8) std::byte bytes_[128]{};
};

}  // namespace

std::vector<int> own_descriptors() {
  std::vector<int> descriptors;
  for (const std::string& name : list_directory("/proc/self/fd")) {
    if (link_target("/proc/self/fd/" + name) == "/dev/nvidia-uvm") descriptors.push_back(std::stoi(name));
  }
  return descriptors;
}

EventQueue::EventQueue(uint32_t slots, std::span<const int> descriptors) {
  if (const std::string obstacle = queue_obstacle(); !obstacle.empty()) throw Error(obstacle);
  layout_ = request_layout(driver_version()).value();
  if (descriptors.empty()) throw Error("CUDA has not opened /dev/nvidia-uvm");
  std::optional<Ring> ring = Ring::create(slots);
  if (!ring) throw Error("there is no memory for the event ring, or a file-size limit forbids it");
  ring_ = std::move(*ring);

  // CUDA holds two descriptors, and the driver accepts only the one that owns the address space.
  uint32_t status = 0;
  for (const int descriptor : descriptors) {
    status = create_tracker(tools_, descriptor, slots, ring_.control());
    if (status == 0) {
      uvm_ = descriptor;
      return;
    }
  }
  throw Error("the driver refused an event queue, with status " + std::to_string(status));
}

// With no slots, it is a tracker of counters.
uint32_t EventQueue::create_tracker(FileDescriptor& tools, int uvm, uint32_t slots,
                                    std::byte* control) const {
  tools = FileDescriptor(open(kToolsDevice, O_RDWR | O_CLOEXEC));
  return Request()
      .set(0, slots == 0 ? nullptr : ring_.entries())
      .set(8, uint64_t{slots})
      .set(16, control)
      .set(40, uint32_t{1})  // all processors
      .set(44, uvm)
      .set_version(layout_.create_version)
      .send(tools.get(), kCreateTracker, layout_.create_status);
}

bool EventQueue::count_bytes() {
  constexpr uint64_t kBothDirections = 0b11;
  return create_tracker(counters_, uvm_, 0, ring_.counters()) == 0 &&
         Request().set(0, kBothDirections).send(counters_.get(), kEnableCounters, 8) == 0;
}

bool EventQueue::switch_events(unsigned long request, uint32_t kinds) const {
  return Request().set(0, event_mask(kinds)).send(tools_.get(), request, 8) == 0;
}

bool EventQueue::enable(uint32_t kinds) const { return switch_events(kEnableEvents, kinds); }

bool EventQueue::disable(uint32_t kinds) const { return switch_events(kDisableEvents, kinds); }

bool EventQueue::publish_deferred() const { return Request().send(uvm_, kPublishDeferred, 0) == 0; }

std::vector<record::Processor> EventQueue::processors() const {
  std::array<record::Uuid, 257> table{};  // the largest that any branch fills
  Request()
      .set(0, table.data())
      .set_version(layout_.uuids_version)
      .send(uvm_, kProcessorUuids, layout_.uuids_status);
  std::vector<record::Processor> gpus;
  for (size_t index = 1; index < table.size(); ++index) {
    if (table[index] != record::Uuid{})
      gpus.push_back({table[index], static_cast<record::ProcessorIndex>(index)});
  }
  return gpus;
}

}  // namespace uvmprof::uvm

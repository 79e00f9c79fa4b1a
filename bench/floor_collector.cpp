// The least that a tool like uvmprof can cost: CUPTI's kernel records and the driver's paging events are
// switched on, and everything is thrown away. Loaded through CUDA_INJECTION64_PATH.
#include <cupti.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "uvm/event_queue.hpp"

namespace {

constexpr uint32_t kRingSlots = 1 << 18;
constexpr size_t kActivityBufferBytes = 4 << 20;
constexpr uint32_t kEveryKind = UINT32_MAX;

std::atomic<uint64_t> discarded_events = 0;
std::atomic<uint64_t> discarded_activity_bytes = 0;

// A floor that records less than it should would be too low, so it ends the run.
void require(bool succeeded, const char* what) {
  if (succeeded) return;
  std::fprintf(stderr, "floor: %s\n", what);
  _exit(1);
}

void CUPTIAPI lend_buffer(uint8_t** buffer, size_t* bytes, size_t* most_records) {
  *buffer = static_cast<uint8_t*>(std::malloc(kActivityBufferBytes));
  *bytes = kActivityBufferBytes;
  *most_records = 0;
}

void CUPTIAPI discard_buffer(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t used_bytes) {
  discarded_activity_bytes += used_bytes;
  std::free(buffer);
}

[[noreturn]] void discard_events(const uvmprof::uvm::EventQueue& queue) {
  const uvmprof::uvm::Ring& ring = queue.ring();
  uvmprof::uvm::Decoder decoder;
  uvmprof::record::Buffer decoded;
  for (uint32_t slot = 0;;) {
    const uint32_t next = ring.decode(slot, decoder, decoded);
    decoded.clear();
    ring.release(next);
    discarded_events += (next - slot) % kRingSlots;
    if (std::exchange(slot, next) == next) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

void open_queue() try {
  uvmprof::uvm::EventQueue queue(kRingSlots);
  require(queue.enable(kEveryKind), "the driver refused to enable its events");
  std::thread([queue = std::move(queue)] { discard_events(queue); }).detach();
} catch (const uvmprof::Error& error) {
  require(false, error.what());
}

void CUPTIAPI on_context_created(void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {
  static std::once_flag opened;
  std::call_once(opened, open_queue);
}

void finish() {
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  std::fprintf(stderr, "floor: discarded %lu driver events and %lu bytes of kernel records\n",
               discarded_events.load(), discarded_activity_bytes.load());
}

}  // namespace

extern "C" int InitializeInjection() {
  CUpti_SubscriberHandle subscriber = nullptr;
  require(cuptiSubscribe(&subscriber, on_context_created, nullptr) == CUPTI_SUCCESS &&
              cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                  CUPTI_CBID_RESOURCE_CONTEXT_CREATED) == CUPTI_SUCCESS &&
              cuptiActivityRegisterCallbacks(lend_buffer, discard_buffer) == CUPTI_SUCCESS &&
              cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS,
          "CUPTI refused to record kernels");
  std::atexit(finish);
  return 1;
}

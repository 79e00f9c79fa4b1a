#include "collector/pytorch.hpp"

#include <sys/prctl.h>

#include "collector/annotations/annotations.hpp"

namespace uvmprof::collector {
namespace {

// c10::reportMemoryUsageToProfiler(void*, int64_t, size_t, size_t, c10::Device)
constexpr const char* kReportBlock = "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE";
// torch::autograd::Engine::execute(const edge_list&, const variable_list&, bool, bool, bool, const
// edge_list&)
constexpr const char* kExecute =
    "_ZN5torch8autograd6Engine7executeERKSt6vectorINS0_4EdgeESaIS3_EERKS2_IN2at6TensorESaIS9_EEbbbS7_";

void* original_report_block = nullptr;
void* original_execute = nullptr;

struct Device {
  int8_t type;
  int8_t index;
};

// Stands for the std::vector that is returned, through memory that the caller provides.
struct Tensors {
  std::array<void*, 3> pointers;
};

// The allocator holds its lock, so no other thread can reuse a block while its end is being recorded.
void report_block(void* block, int64_t bytes, size_t allocated, size_t reserved, Device device) {
  with_collector([&](Collector& collector) {
    ThreadState& thread = this_thread(collector);
    // A stack is most of the cost. That of a release tells little, and is left out.
    if (bytes < 0) return record_block_end(thread, address_of(block), {});
    // Under Python, the native frames would all be PyTorch's.
    ThreadStacks& stacks = thread.stacks;
    const record::StackId stack = python::is_readable() ? stacks.current_script_only() : stacks.current();
    record_block(thread, address_of(block), bytes, "", "pool block", stack);
  });
  reinterpret_cast<decltype(&report_block)>(original_report_block)(block, bytes, allocated, reserved, device);
}

// PyTorch's exceptions pass through, and the collector's own C++ runtime cannot clean up for them. So nothing
// here has a destructor, and after a failed pass its caller stays noted until that thread's next one.
Tensors execute(void* engine, const void* roots, const void* inputs, bool keeps_graph, bool creates_graph,
                bool accumulates, const void* outputs) {
  // A pass within a pass, as in checkpointing, belongs to the outer one's line.
  const bool is_nested = is_autograd_thread();
  with_collector([&](Collector& collector) {
    ThreadState& thread = this_thread(collector);
    if (!is_nested) collector.pytorch.begin_backward(thread.id, thread.stacks.save_script());
  });
  const Tensors result = reinterpret_cast<decltype(&execute)>(original_execute)(
      engine, roots, inputs, keeps_graph, creates_graph, accumulates, outputs);
  with_collector([](Collector& collector) { collector.pytorch.end_backward(this_thread(collector).id); });
  return result;
}

}  // namespace

void PyTorch::hook_libraries_in(std::span<const uint64_t> return_addresses) {
  if (const auto library = allocator_.first_seen_in(return_addresses))
    redirect_call(*library, kReportBlock, report_block, original_report_block);
  if (const auto library = bindings_.first_seen_in(return_addresses))
    redirect_call(*library, kExecute, execute, original_execute);
}

void PyTorch::begin_backward(uint32_t thread, std::shared_ptr<const python::SavedFrames> caller) {
  const std::lock_guard lock(mutex_);
  callers_[thread] = std::move(caller);
}

void PyTorch::end_backward(uint32_t thread) {
  const std::lock_guard lock(mutex_);
  callers_.erase(thread);
}

std::shared_ptr<const python::SavedFrames> PyTorch::backward_caller() {
  const std::lock_guard lock(mutex_);
  if (callers_.empty()) return nullptr;
  const auto& first = callers_.begin()->second;
  const auto agrees = [&](const auto& caller) { return caller.second->fingerprint == first->fingerprint; };
  return std::ranges::all_of(callers_, agrees) ? first : nullptr;
}

bool is_autograd_thread() {
  std::array<char, 16> name{};
  return prctl(PR_GET_NAME, name.data()) == 0 && std::string_view(name.data()).starts_with("pt_autograd_");
}

}  // namespace uvmprof::collector

#include "collector/annotations/annotations.hpp"

namespace uvmprof::collector {

// A block's kind, device and context are its pool's, which the analysis knows.
void record_block(ThreadState& thread, uint64_t address, uint64_t bytes, std::string_view name,
                  std::string_view api, record::StackId stack) {
  if (address == 0 || bytes == 0 || address + bytes < address) return;
  record::Allocate block{.address = address,
                         .bytes = bytes,
                         .stack = stack,
                         .api = thread.recorder.text(api),
                         .name = thread.recorder.text(name),
                         .thread = thread.id,
                         .is_block = true};
  block.time_ns = record::now_ns();
  thread.recorder.add(block);
}

void record_block_end(ThreadState& thread, uint64_t address, record::StackId stack) {
  if (address == 0) return;
  record::Free free{.address = address, .stack = stack, .is_block = true};
  free.time_ns = free.call_ns = record::now_ns();
  thread.recorder.add(free);
}

}  // namespace uvmprof::collector

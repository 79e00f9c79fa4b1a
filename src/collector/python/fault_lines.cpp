#include "collector/python/fault_lines.hpp"

#include "uvm/ring.hpp"

namespace uvmprof::collector::python {

void FaultLines::start(const uvm::Ring& ring) {
  next_slot_ = ring.end_slot();
  ring_ = &ring;
}

Position& FaultLines::position_of(uint32_t thread) {
  const std::lock_guard lock(mutex_);
  return positions_[thread];
}

void FaultLines::move(Position& position, ScriptLine* line) {
  label_new_faults();
  position.line.store(line, std::memory_order_release);
  position.period.store(period_, std::memory_order_release);
  if (line != nullptr) last_moved_.store(&position, std::memory_order_release);
}

void FaultLines::label_new_faults() {
  const uvm::Ring* ring = ring_;
  if (ring == nullptr || ring->end_slot() == next_slot_) return;
  const std::lock_guard lock(mutex_);
  const uint32_t end = ring->end_slot();
  faults_.clear();
  ring->find_cpu_faults(next_slot_, end, faults_);
  for (const record::CpuFault& fault : faults_) label(fault);
  // Only now, so that the threads which faulted wait here rather than move on.
  next_slot_ = end;
}

void FaultLines::label(const record::CpuFault& fault) {
  const auto own = positions_.find(fault.thread);
  const bool runs_script = own != positions_.end() && own->second.line != nullptr;
  // A library's thread, such as one of OpenMP's, most likely works for the line that began last.
  const Position* position = runs_script ? &own->second : last_moved_.load();
  ScriptLine* line = position == nullptr ? nullptr : position->line.load();
  if (line == nullptr) return;

  const uint32_t period = period_;
  const bool is_certain = runs_script && period % 2 == 0 && position->period == period;
  if (is_certain && !line->has_faulted.exchange(true)) ++faulting_lines_;
  if (runs_script) {
    line->quiet_events = 0;
    if (!line->has_faulted) has_unexplained_fault_ = true;
  }
  if (line->stack == record::StackId{}) {
    line->stack = recorder_.next_stack_id();
    recorder_.add(record::NamedStack{.id = line->stack}, std::span(&line->frame, 1));
  }
  // A copy that covers the page makes the line exact. An empty one leaves it approximate.
  recorder_.add(record::HostCopy{.time_ns = fault.time_ns - 1,
                                 .address = is_certain ? fault.address : 0,
                                 .bytes = is_certain ? 1U : 0U,
                                 .thread = fault.thread,
                                 .stack = line->stack});
}

}  // namespace uvmprof::collector::python

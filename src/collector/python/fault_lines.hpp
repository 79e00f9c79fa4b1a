// Gives each CPU fault the script line that its thread was running.
//
// The driver puts a CPU fault into its ring before it lets the thread go on. So if a thread looks into the
// ring whenever it leaves a line, each new fault of its own belongs to that line. That takes no clock and no
// sampling, and journals nothing for a line that does not fault.
//
// The lock here is never held while waiting for the GIL, or while touching managed memory.
#pragma once

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "collector/recorder.hpp"

namespace uvmprof::uvm {
class Ring;
}

namespace uvmprof::collector::python {

// It lasts as long as the process, and refers to nothing of Python's.
struct ScriptLine {
  record::NamedFrame frame{};
  record::StackId stack{};                 // journalled at its first fault
  std::atomic<bool> has_faulted = false;   // for certain, at some time
  std::atomic<uint32_t> quiet_events = 0;  // since its thread last faulted there
};

// Where one thread is.
struct Position {
  std::atomic<ScriptLine*> line = nullptr;  // null outside the user's code
  std::atomic<uint32_t> period = 0;         // in which it got there
};

class FaultLines {
 public:
  explicit FaultLines(Recorder& recorder) : recorder_(recorder) {}

  void start(const uvm::Ring& ring);
  void stop() { ring_ = nullptr; }

  Position& position_of(uint32_t thread);

  // The next three need the GIL. Only its own thread may move a position.
  void move(Position& position, ScriptLine* line);
  // In a gap threads run lines unseen, so their faults only probably belong to the last line that was seen.
  void open_gap() { period_ |= 1; }
  void close_gap() { period_ += period_ & 1; }

  // Whether a fault came in a gap, after a line that is not known to fault. Asking clears it.
  bool take_unexplained_fault() { return has_unexplained_fault_.exchange(false); }
  uint32_t faulting_lines() const { return faulting_lines_.load(std::memory_order_relaxed); }

  // For any thread.
  void label_new_faults();

 private:
  void label(const record::CpuFault& fault);

  Recorder& recorder_;
  std::atomic<const uvm::Ring*> ring_ = nullptr;
  std::atomic<uint32_t> next_slot_ = 0;  // the faults before it have been labelled
  std::atomic<uint32_t> period_ = 0;     // odd in a gap
  std::atomic<const Position*> last_moved_ = nullptr;
  std::atomic<bool> has_unexplained_fault_ = false;
  std::atomic<uint32_t> faulting_lines_ = 0;

  std::mutex mutex_;
  std::unordered_map<uint32_t, Position> positions_;  // by thread
  std::vector<record::CpuFault> faults_;
};

}  // namespace uvmprof::collector::python

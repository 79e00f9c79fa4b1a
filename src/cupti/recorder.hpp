// The process's journal, as the rest of the collector sees it.
#pragma once

#include <cerrno>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "record/clock.hpp"
#include "record/journal_writer.hpp"
#include "record/settings.hpp"

namespace uvmprof::cupti {

class Recorder {
 public:
  Recorder(record::Settings settings, std::unique_ptr<record::JournalWriter> journal);

  template <typename... Parts>
  void add(const Parts&... parts) {
    journal_->add(parts...);
  }

  // Journals the text the first time that it is seen.
  record::TextId text(std::string_view text);
  void fact(record::FactKey key, std::string_view value);
  void report(record::EventKind kind, record::Coverage state, uint64_t lost = 0);
  // `kinds` holds record::EventKind bits.
  void report_each(uint32_t kinds, record::Coverage state);

  record::StackId next_stack_id() { return static_cast<record::StackId>(++stacks_); }

  const record::Settings& settings() const { return settings_; }
  record::JournalWriter& journal() const { return *journal_; }

 private:
  record::Settings settings_;
  std::unique_ptr<record::JournalWriter> journal_;
  std::atomic<uint32_t> stacks_ = 0;
  std::mutex texts_mutex_;
  std::unordered_map<std::string, record::TextId> texts_;
  uint32_t last_text_ = 0;
};

// The settings of the nearest ancestor that was recorded, in the child of a fork that is not. Else null.
const record::Settings* settings_before_fork();

// Journals that the process starts now. Its times count from the last such call.
void record_process_start();

// Opens the journal unless that has been tried. False if this process is not being recorded.
bool start_recorder();

// False before that, and in the child of a fork until it starts its own.
bool is_recording();

// Only while is_recording().
Recorder& recorder();

uint32_t thread_id();

// Changes in the child of a fork, where whatever was cached belongs to the parent's journal.
uint32_t process_generation();

// Shared state that is never destroyed, since CUDA calls go on during exit, and starts afresh after a fork.
template <typename State>
State& process_state() {
  struct Held {
    uint32_t generation = process_generation();
    State state;
  };
  static std::atomic<Held*> current = nullptr;
  Held* held = current.load(std::memory_order_acquire);
  if (held == nullptr || held->generation != process_generation()) {
    auto fresh = std::make_unique<Held>();
    if (current.compare_exchange_strong(held, fresh.get())) held = fresh.release();
  }
  return held->state;
}

// Deletes `state` when the calling thread ends, but not at exit.
void delete_at_thread_end(void* state, void (*destroy)(void*));

// The same for one thread.
template <typename State>
State& thread_state() {
  static thread_local State* state = nullptr;
  static thread_local uint32_t generation = 0;
  if (state == nullptr || generation != process_generation()) {
    state = new State();
    generation = process_generation();
    delete_at_thread_end(state, [](void* ended) {
      if (state == ended) state = nullptr;
      delete static_cast<State*>(ended);
    });
  }
  return *state;
}

// Set while a thread is inside the collector, so that the collector's own calls are not recorded.
inline thread_local bool inside_collector = false;

// Every way into the collector goes through this. No exception gets out, and errno is left as it was.
template <typename Body>
void guarded(Body&& body) noexcept {
  if (inside_collector || !is_recording()) return;
  const int program_errno = errno;
  inside_collector = true;
  try {
    body();
  } catch (...) {
    ++recorder().journal().status().lost_records;
  }
  inside_collector = false;
  errno = program_errno;
}

}  // namespace uvmprof::cupti

#include "cupti/recorder.hpp"

#include <pthread.h>
#include <sys/syscall.h>

#include <thread>
#include <vector>

#include "base/error.hpp"
#include "base/files.hpp"
#include "record/handover.hpp"
#include "record/secrets.hpp"

namespace uvmprof::cupti {
namespace {

// Range names can be unique for ever, so the memory of texts is bounded; a forgotten one is journalled again.
constexpr size_t kMostRememberedTexts = 1 << 16;
constexpr size_t kLongestText = 1 << 16;

std::atomic<Recorder*> current = nullptr;
const Recorder* before_fork = nullptr;
uint32_t generation = 1;

std::string command_line() {
  const std::string text = read_file("/proc/self/cmdline").value_or("");
  std::vector<std::string> words;
  for (size_t start = 0; start < text.size(); start += words.back().size() + 1)
    words.emplace_back(&text[start]);
  return record::command_without_secrets(words);
}

// If a job's script has emptied TMPDIR, uvmprof soon makes the journal again. If there is no way to record,
// uvmprof is told, so that the profile can admit it.
std::unique_ptr<record::JournalWriter> create_journal(const record::Settings& settings) {
  constexpr int kMostAttempts = 100;
  for (int attempt = 1;; ++attempt) {
    if (auto journal = record::JournalWriter::create(settings.journal)) return journal;
    const int error = errno;
    if (error != ENOENT || attempt == kMostAttempts ||
        !record::send_handover(settings, record::Handed::ping, {})) {
      record::send_handover(
          settings, record::Handed::no_journal,
          "pid " + std::to_string(getpid()) + ", " + errno_text(error) + ": " + command_line());
      return nullptr;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

record::ProcessStart process_start() {
  return {.start_ns = record::now_ns(),
          .pid = getpid(),
          .parent_pid = getppid(),
          .page_bytes = static_cast<uint32_t>(getpagesize()),
          .rank = record::rank_from_environment()};
}

void open_journal() {
  std::optional<record::Settings> settings = record::settings_from_environment();
  std::unique_ptr<record::JournalWriter> journal = settings ? create_journal(*settings) : nullptr;
  if (!journal) return;
  static const int registered = pthread_atfork(nullptr, nullptr, [] {
    if (const Recorder* parent = current.exchange(nullptr)) before_fork = parent;
    ++generation;
  });
  if (registered != 0) return;

  auto* opened = new Recorder(std::move(*settings), std::move(journal));
  opened->add(process_start());
  opened->fact(record::FactKey::command, command_line());
  opened->fact(record::FactKey::executable, link_target("/proc/self/exe"));
  if (const FileDescriptor self(static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0))); self) {
    record::send_handover(opened->settings(), record::Handed::process, opened->journal().name(),
                          std::array{self.get()});
  }
  current = opened;
}

struct Cleanup {
  void* state;
  void (*destroy)(void*);
  Cleanup* next;
};

void run_cleanups(void* first) {
  for (auto* cleanup = static_cast<Cleanup*>(first); cleanup != nullptr;) {
    cleanup->destroy(cleanup->state);
    delete std::exchange(cleanup, cleanup->next);
  }
}

}  // namespace

Recorder::Recorder(record::Settings settings, std::unique_ptr<record::JournalWriter> journal)
    : settings_(std::move(settings)), journal_(std::move(journal)) {}

record::TextId Recorder::text(std::string_view text) {
  if (text.empty()) return {};
  text = text.substr(0, kLongestText);
  const std::lock_guard lock(texts_mutex_);
  if (texts_.size() == kMostRememberedTexts) texts_.clear();
  const auto [entry, is_new] = texts_.try_emplace(std::string(text));
  if (is_new) {
    entry->second = static_cast<record::TextId>(++last_text_);
    add(record::Text{entry->second}, text);
  }
  return entry->second;
}

void Recorder::fact(record::FactKey key, std::string_view value) {
  add(record::Fact{key}, value.substr(0, kLongestText));
}

void Recorder::report(record::EventKind kind, record::Coverage state, uint64_t lost) {
  add(record::CoverageReport{.lost = lost, .kind = kind, .state = state});
}

void Recorder::report_each(uint32_t kinds, record::Coverage state) {
  for (size_t kind = 0; kind < record::kEventKinds; ++kind) {
    if ((kinds >> kind & 1) != 0) report(static_cast<record::EventKind>(kind), state);
  }
}

const record::Settings* settings_before_fork() {
  return before_fork == nullptr || is_recording() ? nullptr : &before_fork->settings();
}

void record_process_start() { recorder().add(process_start()); }

bool start_recorder() {
  try {
    std::call_once(process_state<std::once_flag>(), open_journal);
  } catch (...) {
    return false;
  }
  return is_recording();
}

bool is_recording() { return current.load(std::memory_order_acquire) != nullptr; }

Recorder& recorder() { return *current.load(std::memory_order_acquire); }

uint32_t process_generation() { return generation; }

uint32_t thread_id() {
  struct Id {
    uint32_t value = static_cast<uint32_t>(gettid());
  };
  return thread_state<Id>().value;
}

void delete_at_thread_end(void* state, void (*destroy)(void*)) {
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, run_cleanups);
    return created;
  }();
  pthread_setspecific(key, new Cleanup{state, destroy, static_cast<Cleanup*>(pthread_getspecific(key))});
}

}  // namespace uvmprof::cupti

// The process's journal, as the rest of the collector sees it.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "record/clock.hpp"
#include "record/journal_writer.hpp"
#include "record/settings.hpp"

namespace uvmprof::collector {

class Recorder {
 public:
  // A process that only follows a plan has no journal, and must add nothing.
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
  bool has_journal() const { return journal_ != nullptr; }

  // In the child of a fork the journal is the parent's, and must not be touched.
  void mark_inherited() { is_inherited_ = true; }
  bool is_inherited() const { return is_inherited_; }

 private:
  record::Settings settings_;
  std::unique_ptr<record::JournalWriter> journal_;
  bool is_inherited_ = false;
  std::atomic<uint32_t> stacks_ = 0;
  std::mutex texts_mutex_;
  std::unordered_map<std::string, record::TextId> texts_;
  uint32_t last_text_ = 0;
};

}  // namespace uvmprof::collector

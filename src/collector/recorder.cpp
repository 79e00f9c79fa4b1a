#include "collector/recorder.hpp"

namespace uvmprof::collector {
namespace {

// Range names can be unique for ever, so the memory of texts is bounded; a forgotten one is journalled again.
constexpr size_t kMostRememberedTexts = 1 << 16;
constexpr size_t kLongestText = 1 << 16;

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

}  // namespace uvmprof::collector

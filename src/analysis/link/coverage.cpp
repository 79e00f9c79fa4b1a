#include "analysis/link/coverage.hpp"

namespace uvmprof::analysis {

using record::EventKind;
using State = record::Coverage;

void Coverage::define(const record::CoverageReport& report) {
  if (static_cast<size_t>(report.kind) >= reports_.size()) return;
  std::optional<record::CoverageReport>& worst = reports_[static_cast<size_t>(report.kind)];
  // Only a damaged record says more, and sums of these must not overflow.
  constexpr uint64_t kMostLost = uint64_t{1} << 48;
  if (!worst) worst = {0, report.kind, report.state};
  worst->state = std::max(worst->state, report.state);
  worst->lost = std::clamp(report.lost, worst->lost, kMostLost);
}

void Coverage::define(const record::ByteCounters& counted) {
  if (!counted_ || counted.covers(*counted_)) counted_ = counted;
}

void Coverage::add(const record::Window& window) {
  if (switches_.empty() && window.open != 0) was_open_at_first_ = true;
  const bool is_open = switches_.size() % 2 == 0;
  if (is_open != (window.open != 0)) switches_.push_back(window);
}

bool Coverage::misses(EventKind kind) const {
  const std::optional<record::CoverageReport>& report = reports_[static_cast<size_t>(kind)];
  return !records(kind) || (report && report->state >= State::lossy);
}

void Coverage::report_each(uint32_t kinds, State state) {
  for (size_t index = 0; index < record::kEventKinds; ++index) {
    const auto kind = static_cast<EventKind>(index);
    if ((kinds & recording_.kinds & record::bit(kind)) != 0) define({0, kind, state});
  }
}

void Coverage::lose_every_kind() { report_each(UINT32_MAX, State::lossy); }

void Coverage::check_bytes(record::Doubts& doubts) {
  if (recording_.source != record::Source::driver || recording_.kinds == 0) counted_.reset();
  const bool can_compare = counted_ && records(EventKind::migration) && switches_.empty();
  if (recording_.is_on_probation != 0) {
    // With nothing to compare, such a driver might just be sending no events.
    if (!can_compare || *counted_ == record::ByteCounters{})
      report_each(record::kPagingKinds | record::bit(EventKind::fatal_fault), State::unknown);
    if (can_compare && *counted_ != migrated_) report_each(record::kPagingKinds, State::lossy);
  }
  if (can_compare && !migrated_.covers(*counted_)) {
    const auto shortfall = [](uint64_t counted, uint64_t seen) { return counted - std::min(counted, seen); };
    doubts.add(record::DoubtKind::missing_bytes, shortfall(counted_->to_device, migrated_.to_device) +
                                                     shortfall(counted_->to_host, migrated_.to_host));
    define({0, EventKind::migration, State::lossy});
  }
  // The counters of a driver on probation are believed only where its events bear them out.
  if (recording_.is_on_probation != 0 && counted_ != migrated_) counted_.reset();
}

int64_t Coverage::write_windows(profile::Tables& tables, ProcessId process, int64_t start_ns,
                                int64_t end_ns) const {
  int64_t windows = 0;
  for (size_t closing = 0; closing <= switches_.size(); closing += 2) {
    const int64_t from_ns = closing == 0 ? start_ns : switches_[closing - 1].time_ns;
    const int64_t to_ns = closing < switches_.size() ? switches_[closing].time_ns : end_ns;
    // A window that is closed as recording begins was never open.
    if (closing == 0 && !was_open_at_first_) continue;
    tables.windows.add(
        {.process_id = process, .start_ns = tables.time(from_ns), .end_ns = tables.time(to_ns)});
    ++windows;
  }
  return windows;
}

void Coverage::write(profile::Tables& tables, ProcessId process, int64_t start_ns, int64_t end_ns,
                     record::Doubts& doubts) {
  check_bytes(doubts);
  const bool is_windowed = !switches_.empty();
  const bool never_opened = is_windowed && write_windows(tables, process, start_ns, end_ns) == 0;
  if (is_windowed) doubts.add(record::DoubtKind::window, 1, never_opened ? "the window never opened" : "");
  for (size_t index = 0; index < reports_.size(); ++index) {
    const auto kind = static_cast<EventKind>(index);
    const std::optional<record::CoverageReport>& report = reports_[index];
    State state = report ? report->state : State::unknown;
    const bool is_switched = is_windowed && (record::kWindowedKinds & record::bit(kind)) != 0;
    if ((!records(kind) && state != State::lossy) || (is_switched && never_opened))
      state = State::not_recorded;
    const bool is_proved = state == State::complete && !is_switched;
    const uint64_t lost = report ? report->lost : 0;
    const CoverageState shown = from_word<CoverageState>(word(state)).value_or(CoverageState::unknown);
    tables.coverage.add({.process_id = process,
                         .event_kind = kind,
                         .state = state == State::complete && is_switched ? CoverageState::windowed : shown,
                         .lost = only_if(lost > 0 || is_proved, lost),
                         .asked_for = records(kind) || report.has_value()});
  }
}

}  // namespace uvmprof::analysis

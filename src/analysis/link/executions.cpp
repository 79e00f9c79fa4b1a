#include "analysis/link/executions.hpp"

#include <algorithm>

#include "record/clock.hpp"

namespace uvmprof::analysis {

using record::Execution;
using record::Outcome;

// CUPTI gives correlation 0 to work that it ties to no call, such as the body of a conditional node.
void Executions::expect(const record::Launch& call) {
  if (call.correlation != 0) called_[call.correlation / kCallsPerPage].set(call.correlation % kCallsPerPage);
}

bool Executions::was_called(uint32_t correlation) const {
  const auto page = called_.find(correlation / kCallsPerPage);
  return page != called_.end() && page->second[correlation % kCallsPerPage];
}

void Executions::add(const Execution& execution) {
  if (execution.correlation != 0) waiting_[execution.correlation].push_back(execution);
  if (execution.outcome == Outcome::ran && !was_called(execution.correlation))
    (execution.start_ns > 0 ? timed_ : untimed_).emplace(execution.start_ns, execution);
}

bool Executions::are_in(const record::Launch& call) const {
  const auto found = waiting_.find(call.correlation);
  if (found == waiting_.end()) return call.executions == 0 || continues_a_call(call);
  const auto ran = std::ranges::count(found->second, Outcome::ran, &Execution::outcome);
  return ran < std::ssize(found->second) || ran >= call.executions;
}

bool Executions::continues_a_call(const record::Launch& call) const {
  if (call.work.kind == record::LaunchKind::kernel || call.correlation == 0) return false;
  const auto last = last_transfers_.find(call.thread);
  return last != last_transfers_.end() && last->second.correlation == call.correlation;
}

std::vector<Execution> Executions::take(const record::Launch& call) {
  if (continues_a_call(call)) return last_transfers_[call.thread].executions;
  auto entry = waiting_.extract(call.correlation);
  std::vector<Execution> executions = entry ? std::move(entry.mapped()) : std::vector<Execution>();
  if (call.work.kind != record::LaunchKind::kernel && call.work.kind != record::LaunchKind::graph)
    last_transfers_[call.thread] = {call.correlation, executions};
  return executions;
}

std::optional<Execution> Executions::take_from(Unclaimed& unclaimed, int64_t time_ns) {
  while (!unclaimed.empty() && unclaimed.begin()->first <= time_ns) {
    const Execution execution = unclaimed.extract(unclaimed.begin()).mapped();
    if (was_called(execution.correlation)) continue;
    waiting_.erase(execution.correlation);
    return execution;
  }
  return std::nullopt;
}

std::optional<Execution> Executions::take_nameless(int64_t time_ns) { return take_from(timed_, time_ns); }

std::optional<Execution> Executions::take_untimed_nameless() { return take_from(untimed_, 0); }

void Executions::drop_late(int64_t now_ns) {
  if (waiting_.size() < next_sweep_) return;
  std::erase_if(waiting_, [&](const auto& entry) {
    const int64_t end_ns = entry.second.back().end_ns;
    return end_ns != 0 && end_ns < now_ns - record::kSecond;
  });
  next_sweep_ = std::max(next_sweep_, 2 * waiting_.size());
}

}  // namespace uvmprof::analysis

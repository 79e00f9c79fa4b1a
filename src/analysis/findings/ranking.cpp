#include "analysis/findings/ranking.hpp"

namespace uvmprof::analysis::findings {
namespace {

// A few faults are part of any program that uses managed memory.
constexpr int64_t kLeastCostNs = 1'000'000;
// Of the time in kernels. It is asked of all findings of a kind together, since each buffer's part can be
// small.
constexpr double kLeastShare = 0.02;

using KindInRun = std::pair<RunId, int>;
using Folded = std::map<std::pair<KindInRun, FoldKey>, Finding>;

// A buffer that only moves because it lies near another is not to blame.
bool is_used(const Context& context, const History& history) {
  const int64_t page_bytes = context.model.processes.find(history.buffer->process_id).page_bytes;
  const auto shows_use = [&](const Move& move) {
    return move.certainty != Certainty::no_faults ||
           (move.was_demanded && move.addresses.size() >= page_bytes);
  };
  if (std::ranges::any_of(history.moves, shows_use)) return true;
  const auto upload = std::ranges::find(history.moves, Initiator::gpu_fault, &Move::initiator);
  return upload != history.moves.end() &&
         !context.pointers_given(upload->launch_id, history.buffer->id).empty();
}

std::vector<Issue> examine(const Context& context, const History& history,
                           std::span<const Kind* const> kinds) {
  Examination buffer{context, history};
  RoundTrips trips =
      is_used(context, history) ? find_round_trips(history.moves, buffer.one_way) : RoundTrips();
  if (trips.count > 0) {
    Issue& issue = buffer.round_trips.emplace(buffer.issue_of(trips.legs));
    issue.round_trips = trips.count;
    issue.trip_bytes = trips.distinct_bytes;
    issue.host_only_reads = host_only_reads(context, history.buffer->id, trips.legs);
    buffer.trip_legs = std::move(trips.legs);
  }
  for (const Kind* kind : kinds) {
    const size_t known = buffer.issues.size();
    if (kind->detect != nullptr) kind->detect(buffer);
    for (Issue& issue : std::span(buffer.issues).subspan(known)) issue.kind = kind;
  }
  return std::move(buffer.issues);
}

void fold(const Context& context, const Issue& issue, Folded& findings) {
  const Kind& kind = *issue.kind;
  const ProcessId process = issue.buffer->process_id;
  Finding& finding =
      findings[{{context.model.processes.find(process).run_id, kind.order}, kind.fold_key(context, issue)}];
  // Where cost is not the point, a buffer that is known for sure is the better example.
  const auto weight = [&](const Issue& it) {
    return std::pair(kind.is_shown_however_cheap ? it.to_host.certainty : Certainty{}, it.cost_ns);
  };
  if (finding.buffer_ids.empty() || weight(issue) > weight(finding.worst)) finding.worst = issue;
  finding.to_gpu.add(issue.to_gpu);
  finding.to_host.add(issue.to_host);
  finding.cost_ns += issue.cost_ns;
  if (finding.process_ids.empty() || finding.process_ids.back() != process)
    finding.process_ids.push_back(process);
  finding.buffer_ids.push_back(issue.buffer->id);
  std::ranges::copy(issue.neighbours, std::back_inserter(finding.buffer_ids));
}

Folded find_all(const Context& context) {
  std::vector<const Kind*> kinds(all_kinds().begin(), all_kinds().end());
  std::ranges::sort(kinds, {}, &Kind::order);
  Folded findings;
  std::vector<Issue> with_round_trips;
  for_each_history(context, [&](const History& history) {
    for (const Issue& issue : examine(context, history, kinds))
      issue.round_trips > 0 ? with_round_trips.push_back(issue) : fold(context, issue, findings);
  });
  for (const Kind* kind : kinds) {
    if (kind->regroup != nullptr) kind->regroup(context, with_round_trips);
    std::erase_if(with_round_trips, [](const Issue& issue) { return issue.buffer == nullptr; });
  }
  for (const Issue& issue : with_round_trips) fold(context, issue, findings);
  return findings;
}

template <typename RowId>
void sort_unique(std::vector<RowId>& ids) {
  if (!std::ranges::is_sorted(ids)) std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

std::optional<double> share_of_run(profile::Catalog& catalog, const Finding& finding) {
  int64_t ran_ns = 0;
  for (const ProcessId id : finding.process_ids) {
    const profile::Process& process = catalog.process(id);
    if (!process.start_ns || process.end_ns <= process.start_ns) return std::nullopt;
    ran_ns += *process.end_ns - *process.start_ns;
  }
  return std::min(static_cast<double>(finding.cost_ns) / static_cast<double>(ran_ns), 1.0);
}

}  // namespace

std::vector<Finding> ranked_findings(const Context& context) {
  Folded folded = find_all(context);
  std::map<RunId, double> kernel_ns;
  for (const profile::LaunchShapeRow& shape : context.model.launch_shapes) {
    if (shape.kind == record::LaunchKind::kernel)
      kernel_ns[context.model.processes.find(shape.process_id).run_id] +=
          static_cast<double>(shape.duration_ns);
  }
  std::map<KindInRun, double> kind_ns;
  for (const auto& [key, finding] : folded) kind_ns[key.first] += static_cast<double>(finding.cost_ns);

  std::vector<Finding> findings;
  for (auto& [key, finding] : folded) {
    sort_unique(finding.process_ids);
    sort_unique(finding.buffer_ids);
    const bool matters = finding.cost_ns >= kLeastCostNs * std::ssize(finding.process_ids) &&
                         kind_ns[key.first] >= kLeastShare * kernel_ns[key.first.first];
    if (!matters && !finding.worst.kind->is_shown_however_cheap) continue;
    finding.share = share_of_run(context.catalog, finding);
    findings.push_back(std::move(finding));
  }
  std::ranges::stable_sort(findings, {},
                           [](const Finding& it) { return std::pair(-it.cost_ns, it.worst.kind->order); });
  return findings;
}

}  // namespace uvmprof::analysis::findings

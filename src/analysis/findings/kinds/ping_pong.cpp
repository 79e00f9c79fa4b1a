// The same pages left a GPU and came back at least twice, and no other kind explains it.
#include "analysis/findings/subject.hpp"

namespace uvmprof::analysis::findings::ping_pong {

void detect(Examination& buffer) { buffer.claim_round_trips(); }

std::vector<Fix> fixes(const Subject& subject) {
  const Issue& issue = subject.issue;
  const Range moved = issue.to_gpu.addresses;
  if (!suits_prefetch(issue.trip_bytes, moved)) {
    if (issue.trip_bytes * 4 < moved.size())
      return {subject.fix(FixAction::set_accessed_by, FixAnchor::after_first_launch, moved)};
    if (issue.host_only_reads)
      return {subject.fix(FixAction::copy_out, FixAnchor::before_access, issue.to_host.addresses)};
    return {subject.fix(FixAction::keep_on_host, FixAnchor::after_allocation, moved)};
  }
  std::vector<Fix> fixes{subject.fix(FixAction::keep_on_gpu, FixAnchor::at_site, moved)};
  fixes.front().site_id = subject.down.site_id;
  if (subject.up.initiator != Initiator::prefetch_call)
    fixes.push_back(subject.fix(FixAction::prefetch_to_gpu, FixAnchor::before_launch, moved));
  if (issue.to_host.moves > 0 && subject.down.initiator != Initiator::prefetch_call)
    fixes.push_back(
        subject.fix(FixAction::prefetch_to_host, FixAnchor::before_wait, issue.to_host.addresses));
  return fixes;
}

Advice advise(const Subject& subject) {
  return {subject.down.site_id ? subject.down.site_id : subject.launch.site_id, fixes(subject)};
}

Lines describe(const Subject& subject) {
  return {fmt::format("{} and {} keep taking {} from each other.", capitalized(subject.other_side()),
                      subject.gpu_side(), subject.buffers()),
          subject.traffic_line(), subject.neighbour_line()};
}

std::string how_to_keep_on_gpu(const Subject& subject) {
  if (subject.issue.to_host.moves == 0) return "Best, keep the work on it on one GPU.";
  if (subject.down.initiator == Initiator::prefetch_call)
    return "Best, drop that prefetch to the host, so that the data stays on the GPU.";
  const std::string& function = subject.catalog.site(subject.down.site_id).function;
  const bool is_own_function =
      !function.empty() && function != subject.catalog.site(subject.launch.site_id).function;
  return fmt::format(
      "Best, turn {} into a kernel, so that the data stays on the GPU.",
      is_own_function ? "that part of " + wording::quoted(short_name(function)) : "that host code");
}

std::string explain(const Subject& subject, const Fix& fix) {
  switch (fix.action) {
    case FixAction::keep_on_gpu: return how_to_keep_on_gpu(subject);
    case FixAction::prefetch_to_gpu:
      return "Failing that, move it in one go before each launch that follows the other side's use of it:";
    case FixAction::prefetch_to_host:
      return subject.up.initiator != Initiator::prefetch_call
                 ? "and back only when the host is about to use it, before it waits for the GPU:"
                 : "Failing that, move it back in one go before the host waits for the GPU:";
    case FixAction::set_accessed_by:
      return "Only scattered pages move. After the first launch, let the GPU use them wherever they are:";
    case FixAction::copy_out:
      return "The host needs too little of it for a prefetch to pay. Copy the values instead of reading them "
             "in place:";
    default:
      return "Too little moves for a prefetch to pay. After the allocation, let the GPU use these pages on "
             "the host:";
  }
}

extern const Kind kKind{
    .name = "ping_pong",
    .order = 70,
    .detect = detect,
    .advise = advise,
    .describe = describe,
    .explain = explain,
    .proof =
        "SELECT direction, line, count(DISTINCT launch_id) AS turns, count(*) AS migrations, "
        "sum(bytes) AS bytes FROM migrations WHERE allocation_id IN (?) GROUP BY 1, 2"};

}  // namespace uvmprof::analysis::findings::ping_pong

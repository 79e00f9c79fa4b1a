// The host pulled results back by faults.
#include "analysis/findings/subject.hpp"

namespace uvmprof::analysis::findings::readback_by_fault {

void detect(Examination& buffer) {
  buffer.claim_one_way([](const Move& move) { return move.initiator == Initiator::cpu_fault; });
}

Advice advise(const Subject& subject) {
  const MoveSum& moves = subject.issue.to_host;
  return {subject.down.site_id,
          {suits_prefetch(moves.bytes, moves.addresses)
               ? subject.fix(FixAction::prefetch_to_host, FixAnchor::before_wait, moves.addresses)
               : subject.fix(FixAction::copy_out, FixAnchor::before_access, moves.addresses)}};
}

Lines describe(const Subject& subject) {
  const MoveSum& moves = subject.finding.to_host;
  return {fmt::format("{} had to wait for {} to come back from the GPU page by page.",
                      capitalized(subject.host_code()), subject.buffers()),
          fmt::format("{} had taken the data there, so {} stalled the host while {} moved.",
                      capitalized(subject.kernel()), faults_text(moves.faults), bytes_text(moves.bytes))};
}

std::string explain(const Subject& /*subject*/, const Fix& fix) {
  return fix.action == FixAction::prefetch_to_host
             ? "After the last launch that uses it, and before the host waits for the GPU, move it in one go:"
             : "Too little of it is used for a prefetch to pay. Copy just the values that the host needs:";
}

extern const Kind kKind{.name = "readback_by_fault",
                        .order = 90,
                        .detect = detect,
                        .advise = advise,
                        .describe = describe,
                        .explain = explain,
                        .proof =
                            "SELECT file, line, cause, count(*) AS migrations, sum(bytes) AS bytes "
                            "FROM migrations WHERE allocation_id IN (?) "
                            "AND direction = 'device_to_host' GROUP BY 1, 2, 3"};

}  // namespace uvmprof::analysis::findings::readback_by_fault

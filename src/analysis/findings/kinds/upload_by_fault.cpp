// A kernel pulled data to the GPU by faults.
#include "analysis/findings/subject.hpp"

namespace uvmprof::analysis::findings::upload_by_fault {

void detect(Examination& buffer) {
  buffer.claim_one_way([](const Move& move) { return move.initiator == Initiator::gpu_fault; });
}

Advice advise(const Subject& subject) {
  const MoveSum& moves = subject.issue.to_gpu;
  return {subject.launch.site_id,
          {suits_prefetch(moves.bytes, moves.addresses)
               ? subject.fix(FixAction::prefetch_to_gpu, FixAnchor::before_first_launch, moves.addresses)
               : subject.fix(FixAction::keep_on_host, FixAnchor::after_allocation)}};
}

Lines describe(const Subject& subject) {
  const MoveSum& moves = subject.finding.to_gpu;
  const DeviceId from = subject.up.from_device_id;
  return {fmt::format("{} had to wait for {} to reach the GPU page by page.", capitalized(subject.kernel()),
                      subject.buffers()),
          fmt::format("The data was still on {}, so {} stalled it while {} moved.",
                      from ? wording::device_text(subject.catalog, from) : "the host",
                      faults_text(moves.faults), bytes_text(moves.bytes)),
          subject.launch_time_line()};
}

std::string explain(const Subject& subject, const Fix& fix) {
  if (fix.action == FixAction::prefetch_to_gpu)
    return subject.before("first launch", fix.site_id) + ", move it in one go:";
  return "Too little of it is used for a prefetch to pay. If kernels touch each value only once or twice,\n"
         "let the GPU read it where it is, with this after the allocation:";
}

extern const Kind kKind{.name = "upload_by_fault",
                        .order = 80,
                        .detect = detect,
                        .advise = advise,
                        .describe = describe,
                        .explain = explain,
                        .proof =
                            "SELECT launch_id, cause, count(*) AS migrations, sum(bytes) AS bytes "
                            "FROM migrations WHERE allocation_id IN (?) "
                            "AND direction != 'device_to_host' GROUP BY 1, 2"};

}  // namespace uvmprof::analysis::findings::upload_by_fault

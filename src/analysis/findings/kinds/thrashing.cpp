// Pages moved to and fro so fast that the driver flagged most of them.
#include "analysis/findings/subject.hpp"

namespace uvmprof::analysis::findings::thrashing {

void detect(Examination& buffer) {
  const Thrashing& thrashing = buffer.history.thrashing;
  if (thrashing.detections == 0) return;
  const size_t known = buffer.issues.size();
  if (const std::optional<Issue>& trips = buffer.round_trips) {
    if (thrashing.flagged_bytes * 2 >= trips->trip_bytes || thrashing.throttled_ns * 2 >= trips->cost_ns)
      buffer.claim_round_trips();
  } else if (std::ranges::all_of(buffer.history.moves, [](const Move& move) { return move.bytes == 0; })) {
    // Migrations were not recorded, so the faults of that time stand in.
    Moves meanwhile;
    for (const Move& move : buffer.history.moves) {
      if (move.time.low <= thrashing.last_ns && move.time.high >= thrashing.first_ns)
        meanwhile.push_back(&move);
    }
    buffer.claim(meanwhile);
  }
  if (buffer.issues.size() > known) buffer.issues.back().cost_ns += thrashing.cost_ns();
}

Advice advise(const Subject& subject) {
  const Range flagged{subject.issue.thrashing.low_address, subject.issue.thrashing.high_address};
  return {.fixes = {subject.fix(FixAction::keep_on_host, FixAnchor::after_allocation, flagged)}};
}

Lines describe(const Subject& subject) {
  const Thrashing& thrashing = subject.issue.thrashing;
  Lines measures{"flagged it as thrashing " + wording::times_text(thrashing.detections)};
  if (thrashing.throttles > 0) {
    measures.push_back(fmt::format("made one side wait (throttling) {} for {} in all",
                                   wording::times_text(thrashing.throttles),
                                   duration_text(thrashing.throttled_ns)));
  }
  if (thrashing.pins > 0) measures.push_back("pinned pages in place " + wording::times_text(thrashing.pins));
  return {fmt::format("{} and {} fight over {} so fast that the driver steps in.",
                      capitalized(subject.other_side()), subject.gpu_side(), subject.buffers()),
          "The driver " + wording::listed(measures) + ".",
          subject.traffic_line(thrashing.throttles > 0 ? "which with that waiting took" : "which took"),
          subject.neighbour_line()};
}

std::string explain(const Subject& /*subject*/, const Fix& /*fix*/) {
  return "After the allocation, keep these pages on the host and let the GPU use them there:";
}

extern const Kind kKind{
    .name = "thrashing",
    .order = 50,
    .detect = detect,
    .advise = advise,
    .describe = describe,
    .explain = explain,
    .proof =
        "SELECT e.kind, e.processor, count(*) AS events, sum(e.end_ns - e.start_ns) AS waited_ns "
        "FROM paging_events e JOIN allocations a USING (process_id) WHERE a.id IN (?) "
        "AND coalesce(e.allocation_id = a.id, e.address <= a.address AND a.address < e.address + e.bytes) "
        "GROUP BY 1, 2"};

}  // namespace uvmprof::analysis::findings::thrashing

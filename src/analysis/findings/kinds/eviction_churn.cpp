// Pages that were evicted from a full GPU were fetched back.
#include "analysis/files.hpp"
#include "analysis/findings/subject.hpp"

namespace uvmprof::analysis::findings::eviction_churn {

void detect(Examination& buffer) {
  const size_t moves = buffer.one_way.size();
  buffer.claim_one_way(&Move::is_refetch);
  // The first uploads get no finding then, since prefetching what does not fit would only evict more.
  if (buffer.one_way.size() < moves)
    std::erase_if(buffer.one_way, [](const Move* move) { return move->initiator == Initiator::gpu_fault; });
}

FoldKey by_run(const Context& /*context*/, const Issue& /*issue*/) { return {}; }

struct Pressure {
  int64_t sweeps;
  int64_t sweep_bytes;
  int64_t card_bytes;  // 0 if not known
  int64_t needed_bytes;

  bool overflows() const { return card_bytes > 0 && needed_bytes > card_bytes; }
  // The context and the driver need some of the card too.
  int64_t spill_bytes() const {
    return overflows() ? needed_bytes - card_bytes + card_bytes / 20 : sweep_bytes;
  }
};

Pressure pressure(const Subject& subject) {
  const MoveSum& own = subject.issue.to_gpu;
  const double times = static_cast<double>(own.bytes) / static_cast<double>(own.addresses.size());
  const int64_t sweeps = std::max<int64_t>(std::llround(times), 1);
  const Move& up = subject.up;
  return {sweeps, subject.finding.to_gpu.bytes / sweeps / std::ssize(subject.finding.process_ids),
          subject.catalog.device(up.to_device_id).memory_bytes,
          subject.catalog.database()
              .integer(analysis_file("findings/gpu_demand.sql"), subject.buffer.process_id, up.to_device_id,
                       up.time.low)
              .value_or(0)};
}

Advice advise(const Subject& subject) {
  const int64_t end = subject.buffer.extent().high;
  return {.fixes = {subject.fix(FixAction::keep_on_host, FixAnchor::after_allocation,
                                {end - pressure(subject).spill_bytes(), end})}};
}

Lines describe(const Subject& subject) {
  const Pressure gpu = pressure(subject);
  Lines lines{
      fmt::format("The GPU is full, so the driver keeps evicting {}, and {} keeps fetching the pages back.",
                  subject.buffers(), subject.kernel()),
      fmt::format("{} was evicted and came back: about {} in each of {}.",
                  bytes_text(subject.finding.to_gpu.bytes), bytes_text(gpu.sweep_bytes),
                  counted(gpu.sweeps, "sweep"))};
  if (gpu.card_bytes == 0) return lines;
  lines.push_back(fmt::format("The process needs {} there, and {} has {}{}.", bytes_text(gpu.needed_bytes),
                              wording::device_text(subject.catalog, subject.up.to_device_id),
                              bytes_text(gpu.card_bytes),
                              gpu.overflows() ? "" : ", so other processes probably hold the rest"));
  return lines;
}

std::string explain(const Subject& subject, const Fix& fix) {
  return fmt::format(
      "After the allocation, leave about {} on the host for good, so that the rest can stay put{}:",
      bytes_text(fix.range.size()),
      fix.range.size() > subject.buffer.bytes ? " (this and more buffers)" : "");
}

extern const Kind kKind{.name = "eviction_churn",
                        .order = 20,
                        .detect = detect,
                        .fold_key = by_run,
                        .advise = advise,
                        .describe = describe,
                        .explain = explain,
                        .proof =
                            "SELECT direction, cause, count(*) AS migrations, sum(bytes) AS bytes "
                            "FROM migrations WHERE allocation_id IN (?) GROUP BY 1, 2"};

}  // namespace uvmprof::analysis::findings::eviction_churn

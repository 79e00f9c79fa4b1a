// Advice on pages that move one way.
#include "analysis/findings/advice.hpp"

#include "analysis/files.hpp"
#include "base/readable.hpp"
#include "store/named_row.hpp"
#include "store/phrases.hpp"

namespace uvmprof::analysis::findings {
namespace {

using store::capitalized;

std::string launch_time_line(const Subject& subject) {
  std::string line;
  const auto read = [&](const store::NamedRow& row) {
    const int64_t duration_ns = row.integer("duration_ns");
    const double share =
        static_cast<double>(row.integer("fault_service_ns")) / static_cast<double>(duration_ns);
    line = fmt::format("Launch {} took {}, and {} of that was paging.", subject.launch.id,
                       duration_text(duration_ns), percent_text(std::min(share, 1.0)));
    if (row.integer("others") > 0 && row.integer("other_duration_ns") * 2 < duration_ns) {
      line += fmt::format(" The kernel's other launches from that line averaged {}.",
                          duration_text(row.integer("other_duration_ns")));
    }
  };
  store::for_each_row(
      subject.catalog.database().query(analysis_file("findings/launch_time.sql"), subject.launch.id), read);
  return line;
}

std::string before_line(const Subject& subject, int64_t site_id, std::string_view what) {
  return site_id == 0 ? fmt::format("Before the {}", what)
                      : fmt::format("Before the {} at {}", what, place_text(subject.catalog, site_id));
}

}  // namespace

Subject::Subject(store::Catalog& catalog, const Finding& finding)
    : catalog(catalog),
      finding(finding),
      symptom(*finding.worst),
      buffer(*symptom.buffer),
      up(symptom.to_gpu.worst()),
      down(symptom.to_host.worst()),
      launch(catalog.launch(symptom.to_gpu.visits > 0 ? up.launch_id : down.launch_id)) {}

std::string Subject::buffers() const {
  const int64_t more = std::ssize(finding.buffer_ids) - 1 - std::ssize(symptom.neighbours);
  return buffer_text(catalog, buffer.id) + (more > 0 ? " and " + counted(more, "more buffer") : "");
}

std::string Subject::kernel() const { return launch_text(catalog, launch.id); }

std::string Subject::host_code() const {
  if (down.site_id == 0) return "host code";
  if (down.is_approximate) return "library code called near " + host_code_text(catalog, down.site_id);
  return "host code at " + host_code_text(catalog, down.site_id) + inlined_at_text(catalog, down.stack_id);
}

std::string Subject::faults(int64_t count) {
  return count > 0 ? counted(count, "page fault") : "page faults";
}

Advice Subject::advice(int64_t site_id, std::vector<std::string> lines, FixCode code) const {
  if (code.is_about(buffer.id) && std::ssize(finding.buffer_ids) > std::ssize(finding.process_ids) *
                                                                       (1 + std::ssize(symptom.neighbours))) {
    code.comment("Do the same for the other buffers, each with its own size.");
  }
  return {buffer.id, launch.id, site_id != 0 ? site_id : buffer.site_id, std::move(lines), code.text()};
}

bool suits_prefetch(int64_t bytes, const Range& range) {
  return bytes >= kLeastPrefetchBytes && bytes * 4 >= range.size();
}

Advice advise_on_upload(const Subject& subject) {
  const Tally& moves = subject.symptom.to_gpu;
  FixCode code(subject.catalog, subject.buffer.id);
  if (suits_prefetch(moves.bytes, moves.moved)) {
    code.comment(before_line(subject, subject.launch.site_id, "first launch") + ", move it in one go:");
    code.prefetch(moves.moved, subject.up.to_device_id, subject.launch.stream_id);
  } else {
    code.comment(
        "Too little of it is used for a prefetch to pay. If kernels touch each value only once or twice,");
    code.comment("let the GPU read it where it is, with this after the allocation:");
    code.keep_on_host({}, subject.up.to_device_id);
  }
  const std::string origin =
      subject.up.from_device_id == 0 ? "the host" : device_text(subject.catalog, subject.up.from_device_id);
  return subject.advice(
      subject.launch.site_id,
      {fmt::format("{} had to wait for {} to reach the GPU page by page.", capitalized(subject.kernel()),
                   subject.buffers()),
       fmt::format("The data was still on {}, so {} stalled it while {} moved.", origin,
                   Subject::faults(subject.finding.to_gpu.faults), bytes_text(subject.finding.to_gpu.bytes)),
       launch_time_line(subject)},
      code);
}

Advice advise_on_readback(const Subject& subject) {
  const Tally& moves = subject.symptom.to_host;
  FixCode code(subject.catalog, subject.buffer.id);
  if (suits_prefetch(moves.bytes, moves.moved)) {
    code.comment(
        "After the last launch that uses it, and before the host waits for the GPU, move it in one go:");
    code.prefetch(moves.moved, 0, subject.launch.stream_id);
  } else {
    code.comment("Too little of it is used for a prefetch to pay. Copy just the values that the host needs:");
    code.copy_out(moves.moved.low);
  }
  return subject.advice(
      subject.down.site_id,
      {fmt::format("{} had to wait for {} to come back from the GPU page by page.",
                   capitalized(subject.host_code()), subject.buffers()),
       fmt::format("{} had taken the data there, so {} stalled the host while {} moved.",
                   capitalized(subject.kernel()), Subject::faults(subject.finding.to_host.faults),
                   bytes_text(subject.finding.to_host.bytes))},
      code);
}

Advice advise_on_first_touch(const Subject& subject) {
  const store::Allocation& pool = subject.catalog.allocation(subject.buffer.parent_id);
  // A library that labels a whole allocation makes it a pool of one block.
  const bool is_pooled = pool.bytes > subject.buffer.extent.size() + kLeastPrefetchBytes;
  const int64_t target_id = is_pooled ? pool.id : subject.buffer.id;
  Range touched = subject.symptom.to_gpu.moved;
  if (is_pooled && subject.finding.process_ids.size() == 1) touched = subject.finding.to_gpu.moved;

  FixCode code(subject.catalog, target_id);
  if (touched.size() < kLeastPrefetchBytes && subject.finding.buffer_ids.size() > 1 && !is_pooled) {
    code.comment(
        "Too little of each is used for a prefetch to pay. Allocate once, and use the same memory again:");
    code.allocate_once();
  } else {
    code.comment(fmt::format("Once, after the {} is allocated, make its pages on the GPU in one go:",
                             is_pooled ? "pool" : "buffer"));
    // The last fault filled the pages around it too.
    code.prefetch(touched.widened_to(touched.size() < kBlockBytes ? kLeastPrefetchBytes : kBlockBytes),
                  subject.up.to_device_id, 0);
  }
  return subject.advice(
      subject.catalog.allocation(target_id).site_id,
      {fmt::format("{} was the first to touch {}, and had to wait while the pages were made.",
                   capitalized(subject.kernel()), subject.buffers()),
       fmt::format(
           "Managed memory has no pages until it is used: {} stalled the GPU and moved no data.{}",
           Subject::faults(subject.finding.to_gpu.faults),
           is_pooled ? " It is carved from a pool, " + buffer_text(subject.catalog, pool.id) + "." : ""),
       launch_time_line(subject)},
      code);
}

Advice advise_on_eviction(const Subject& subject) {
  const Tally& own = subject.symptom.to_gpu;
  const int64_t sweeps = std::max<int64_t>(
      std::llround(static_cast<double>(own.bytes) / static_cast<double>(own.moved.size())), 1);
  const int64_t sweep_bytes = subject.finding.to_gpu.bytes / sweeps / std::ssize(subject.finding.process_ids);
  const int64_t device_id = subject.up.to_device_id;
  const int64_t card_bytes = subject.catalog.device(device_id).memory_bytes;
  const int64_t demand_bytes = subject.catalog.database()
                                   .integer(analysis_file("findings/gpu_demand.sql"),
                                            subject.buffer.process_id, device_id, subject.up.time.low)
                                   .value_or(0);
  const bool overflows = card_bytes > 0 && demand_bytes > card_bytes;
  // The context and the driver need some of the card too.
  const int64_t spill_bytes = overflows ? demand_bytes - card_bytes + card_bytes / 20 : sweep_bytes;
  const Range extent = subject.buffer.extent;

  FixCode code(subject.catalog, subject.buffer.id);
  code.comment(fmt::format(
      "After the allocation, leave about {} on the host for good, so that the rest can stay put{}:",
      bytes_text(spill_bytes), spill_bytes > extent.size() ? " (this and more buffers)" : ""));
  code.keep_on_host({extent.high - spill_bytes, extent.high}, device_id);
  return subject.advice(
      subject.buffer.site_id,
      {fmt::format("The GPU is full, so the driver keeps evicting {}, and {} keeps fetching the pages back.",
                   subject.buffers(), subject.kernel()),
       fmt::format("{} was evicted and came back: about {} in each of {}.",
                   bytes_text(subject.finding.to_gpu.bytes), bytes_text(sweep_bytes),
                   counted(sweeps, "sweep")),
       card_bytes == 0 ? ""
                       : fmt::format("The process needs {} there, and {} has {}{}.", bytes_text(demand_bytes),
                                     device_text(subject.catalog, device_id), bytes_text(card_bytes),
                                     overflows ? "" : ", so other processes probably hold the rest")},
      code);
}

Advice advise_on_unsynchronized(const Subject& subject) {
  const bool is_certain = subject.symptom.to_host.certainty == Certainty::certain;
  std::vector<std::string> names;
  for (const int64_t id : subject.finding.buffer_ids)
    names.push_back(names.size() < 4 ? buffer_name(subject.catalog, id) : "");
  // A host that keeps taking the same pages from one kernel is talking to it, and waiting first would hang.
  const int64_t pages =
      subject.down.moved.size() / subject.catalog.process(subject.buffer.process_id).page_bytes + 1;
  FixCode code(subject.catalog, subject.buffer.id);
  if (subject.down.faults > 2 * pages) {
    code.comment("The two seem to share it on purpose. Pinned memory allows that on every platform:");
    code.allocate_pinned();
  } else {
    code.comment(before_line(subject, subject.down.site_id, "access") +
                 ", unless the host can use a copy in ordinary memory:");
    code.synchronize();
  }
  Advice advice = subject.advice(
      subject.down.site_id,
      {fmt::format("{} touched {} before it had waited for {} on {}.", capitalized(subject.host_code()),
                   is_certain ? subject.buffers() : "a page that holds " + store::listed(names),
                   subject.kernel(), stream_text(subject.catalog, subject.launch.stream_id)),
       "That is fatal on GPUs before Pascal, on Windows and on WSL. Elsewhere it is legal, but a race if the "
       "kernel uses the same data.",
       fmt::format("It was seen {}. That is a lower bound, as only accesses that fault are seen.",
                   store::times_text(subject.finding.to_host.faults))},
      code);
  if (!is_certain) advice.allocation_id = 0;
  return advice;
}

}  // namespace uvmprof::analysis::findings

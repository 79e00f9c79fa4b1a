// Advice on pages that go back and forth.
#include "analysis/files.hpp"
#include "analysis/findings/advice.hpp"
#include "base/readable.hpp"
#include "store/named_row.hpp"
#include "store/phrases.hpp"

namespace uvmprof::analysis::findings {
namespace {

using store::capitalized;

std::string other_side(const Subject& subject) {
  if (subject.symptom.to_host.visits == 0) return "another GPU";
  if (subject.down.mover == Mover::prefetch)
    return "the prefetch at " + place_text(subject.catalog, subject.down.site_id);
  return subject.host_code();
}

std::string traffic_line(const Subject& subject) {
  const Finding& finding = subject.finding;
  if (subject.symptom.round_trips == 0) return {};
  const char* cost =
      subject.symptom.kind == FindingKind::thrashing && subject.buffer.thrashing().throttles > 0
          ? "which with that waiting took"
          : "which took";
  return fmt::format("{} made the round trip {}. In all {} moved{}.", bytes_text(subject.symptom.trip_bytes),
                     store::times_text(subject.symptom.round_trips),
                     bytes_text(finding.to_gpu.bytes + finding.to_host.bytes),
                     finding.share ? fmt::format(", {} {} of the time since CUDA started", cost,
                                                 percent_text(*finding.share))
                                   : "");
}

std::string doubt_line(const Subject& subject) {
  const bool is_unsure = subject.symptom.to_host.certainty == Certainty::shared_page;
  return is_unsure ? "Other buffers lie on the same page, so the host may be after one of those." : "";
}

std::string best_cure(const Subject& subject) {
  if (subject.symptom.to_host.visits == 0) return "Best, keep the work on it on one GPU.";
  if (subject.down.mover == Mover::prefetch)
    return "Best, drop that prefetch to the host, so that the data stays on the GPU.";
  const std::string& function = subject.catalog.site(subject.down.site_id).function;
  const bool is_own_function =
      !function.empty() && function != subject.catalog.site(subject.launch.site_id).function;
  return fmt::format(
      "Best, turn {} into a kernel, so that the data stays on the GPU.",
      is_own_function ? "that part of " + store::quoted(short_name(function)) : "that host code");
}

void move_in_bulk(const Subject& subject, FixCode& code) {
  const Symptom& symptom = subject.symptom;
  code.comment(best_cure(subject));
  if (subject.up.mover != Mover::prefetch) {
    code.comment(
        "Failing that, move it in one go before each launch that follows the other side's use of it:");
    code.prefetch(symptom.to_gpu.moved, subject.up.to_device_id, subject.launch.stream_id);
  }
  if (symptom.to_host.visits > 0 && subject.down.mover != Mover::prefetch) {
    code.comment(subject.up.mover != Mover::prefetch
                     ? "and back only when the host is about to use it, before it waits for the GPU:"
                     : "Failing that, move it back in one go before the host waits for the GPU:");
    code.prefetch(symptom.to_host.moved, 0, subject.launch.stream_id);
  }
}

// A prefetch's own visit names no kernel.
struct FirstUse {
  int64_t launch_id = 0;
  int64_t lowest_address = 0;
};

FirstUse first_use(const Subject& subject) {
  FirstUse use;
  store::for_each_row(subject.catalog.database().query(analysis_file("findings/first_use.sql"),
                                                       subject.launch.id, subject.buffer.id),
                      [&](const store::NamedRow& row) {
                        use = {row.integer("launch_id"), row.integer("lowest_address")};
                      });
  return use;
}

std::string gpu_side(const Subject& subject) {
  if (subject.up.mover != Mover::prefetch) return subject.kernel();
  const int64_t launch_id = first_use(subject).launch_id;
  return fmt::format("the prefetch at {}{}", place_text(subject.catalog, subject.launch.site_id),
                     launch_id != 0 ? " for " + launch_text(subject.catalog, launch_id) : "");
}

Advice advise_on_undone_prefetch(const Subject& subject) {
  FixCode code(subject.catalog, subject.buffer.id);
  code.comment(
      "Delete that prefetch. If a kernel needs the data, prefetch it after the host has finished with it:");
  code.prefetch(subject.symptom.to_gpu.moved, subject.up.to_device_id, subject.launch.stream_id);
  return subject.advice(
      subject.launch.site_id,
      {fmt::format("{} moved {} to the GPU for nothing.", capitalized(gpu_side(subject)), subject.buffers()),
       fmt::format("Before anything was launched, {} took {} back.", other_side(subject),
                   bytes_text(subject.finding.to_host.bytes))},
      code);
}

}  // namespace

Advice advise_on_ping_pong(const Subject& subject) {
  const Symptom& symptom = subject.symptom;
  FixCode code(subject.catalog, subject.buffer.id);
  if (suits_prefetch(symptom.trip_bytes, symptom.to_gpu.moved)) {
    move_in_bulk(subject, code);
  } else if (symptom.trip_bytes * 4 < symptom.to_gpu.moved.size()) {
    code.comment(
        "Only scattered pages move. After the first launch, let the GPU use them wherever they are:");
    code.advise(symptom.to_gpu.moved, "SetAccessedBy", subject.up.to_device_id);
  } else if (symptom.host_only_reads) {
    code.comment(
        "The host needs too little of it for a prefetch to pay. Copy the values instead of reading them in "
        "place:");
    code.copy_out(symptom.to_host.moved.low);
  } else {
    code.comment(
        "Too little moves for a prefetch to pay. After the allocation, let the GPU use these pages on the "
        "host:");
    code.keep_on_host(symptom.to_gpu.moved, subject.up.to_device_id);
  }
  return subject.advice(subject.down.site_id != 0 ? subject.down.site_id : subject.launch.site_id,
                        {fmt::format("{} and {} keep taking {} from each other.",
                                     capitalized(other_side(subject)), gpu_side(subject), subject.buffers()),
                         traffic_line(subject), doubt_line(subject)},
                        code);
}

Advice advise_on_shared_page(const Subject& subject) {
  const Symptom& symptom = subject.symptom;
  const int64_t page_bytes = subject.catalog.process(subject.buffer.process_id).page_bytes;
  std::vector<std::string> neighbours;
  bool on_one_page = false;
  for (const Buffer* neighbour : symptom.neighbours) {
    neighbours.push_back(buffer_text(subject.catalog, neighbour->id));
    on_one_page |= neighbour->extent.widened_to(page_bytes).meets(subject.buffer.extent);
  }
  const std::string name = buffer_name(subject.catalog, subject.buffer.id);
  FixCode code(subject.catalog, subject.buffer.id);
  code.comment(fmt::format(
      "Allocate {} with a 2 MiB block to itself, or move the host's data to ordinary memory:", name));
  code.allocate_managed(Range{0, subject.buffer.extent.size()}.widened_to(kBlockBytes).size());
  return subject.advice(
      subject.buffer.site_id,
      {fmt::format("{} and {} {}, so they move together although each side uses only its own.",
                   capitalized(subject.buffers()), store::listed(neighbours),
                   on_one_page ? "share a page" : "lie side by side in one block of pages"),
       fmt::format("{} uses {}, and {} pulls it back each time. They went to and fro {}.",
                   capitalized(subject.kernel()), name, subject.host_code(),
                   store::times_text(symptom.round_trips)),
       symptom.to_host.certainty == Certainty::certain
           ? ""
           : fmt::format("A fault shows only the page. If that host line uses {} itself, separating them "
                         "will not help.",
                         name)},
      code);
}

Advice advise_on_thrashing(const Subject& subject) {
  const Thrashing& thrashing = subject.buffer.thrashing();
  std::vector<std::string> measures{
      fmt::format("flagged it as thrashing {}", store::times_text(thrashing.detections))};
  if (thrashing.throttles > 0) {
    measures.push_back(fmt::format("made one side wait (throttling) {} for {} in all",
                                   store::times_text(thrashing.throttles),
                                   duration_text(thrashing.throttled_ns)));
  }
  if (thrashing.pins > 0) measures.push_back("pinned pages in place " + store::times_text(thrashing.pins));
  FixCode code(subject.catalog, subject.buffer.id);
  code.comment("After the allocation, keep these pages on the host and let the GPU use them there:");
  code.keep_on_host(thrashing.pages,
                    subject.up.to_device_id != 0 ? subject.up.to_device_id : subject.launch.device_id);
  return subject.advice(
      subject.buffer.site_id,
      {fmt::format("{} and {} fight over {} so fast that the driver steps in.",
                   capitalized(other_side(subject)), gpu_side(subject), subject.buffers()),
       "The driver " + store::listed(measures) + ".", traffic_line(subject), doubt_line(subject)},
      code);
}

Advice advise_on_read_mostly(const Subject& subject) {
  FixCode code(subject.catalog, subject.buffer.id);
  code.comment("Once it is filled, let each side keep a copy:");
  code.advise(subject.symptom.to_gpu.moved, "SetReadMostly", subject.up.to_device_id);
  return subject.advice(
      subject.buffer.site_id,
      {fmt::format("{} and {} only read {}, yet keep taking it from each other.",
                   capitalized(other_side(subject)), subject.kernel(), subject.buffers()),
       traffic_line(subject),
       "Every kernel takes it as a pointer to const, and no copy or host fault wrote to it. "
       "Use this only if the host does not write to it either: each write would be far slower."},
      code);
}

Advice advise_on_wasted_prefetch(const Subject& subject) {
  if (subject.symptom.round_trips == 0) return advise_on_undone_prefetch(subject);
  const Range moved = subject.symptom.to_gpu.moved;
  const FirstUse use = first_use(subject);
  const int64_t unused_bytes = use.launch_id == 0 ? 0 : std::min(use.lowest_address, moved.high) - moved.low;
  const bool shows_part = unused_bytes >= kLeastPrefetchBytes && unused_bytes < moved.size();

  FixCode code(subject.catalog, subject.buffer.id);
  code.comment(fmt::format("Prefetch to each side only the part that it uses. For the GPU{}:",
                           shows_part ? "" : ", narrow this range"));
  code.prefetch({shows_part ? use.lowest_address : moved.low, moved.high}, subject.up.to_device_id,
                subject.launch.stream_id);
  code.comment("Prefetch that part back only if the host needs it.");
  return subject.advice(
      subject.launch.site_id,
      {fmt::format("{} and {} carry {} back and forth.", capitalized(gpu_side(subject)), other_side(subject),
                   subject.buffers()),
       traffic_line(subject) + " Prefetches raise no faults, so few faults do not mean that all is well.",
       shows_part ? fmt::format("Kernels are only ever given the part from {} on, so what lies before it "
                                "travels for nothing.",
                                bytes_text(use.lowest_address - subject.buffer.extent.low))
                  : "Which part each side uses cannot be seen. If both need all of it, only moving the "
                    "host's work to the GPU helps."},
      code);
}

}  // namespace uvmprof::analysis::findings

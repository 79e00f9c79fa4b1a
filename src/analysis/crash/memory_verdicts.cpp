// The verdicts that a GPU and the host can both reach.
#include <algorithm>

#include "analysis/crash/verdict.hpp"
#include "analysis/files.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "store/named_row.hpp"
#include "store/phrases.hpp"

namespace uvmprof::analysis::crash {
namespace {

using store::for_each_row;
using store::NamedRow;

std::string live_totals_line(const Scene& scene, int64_t time_ns) {
  std::vector<std::string> totals;
  for_each_row(scene.database().query(analysis_file("crash/live_totals.sql"), scene.process.id, time_ns),
               [&](const NamedRow& row) {
                 totals.push_back(fmt::format("{} of {} memory in {}", bytes_text(row.integer("bytes")),
                                              printable(row.text("kind")),
                                              counted(row.integer("allocations"), "allocation")));
               });
  return fmt::format("The process then held {}.",
                     totals.empty() ? "no CUDA allocation" : store::listed(totals));
}

std::string managed_peaks_line(const Scene& scene) {
  if (scene.process.detail == "crash") return {};  // old allocations have no rows
  std::vector<int64_t> peaks;
  for_each_row(scene.database().query(analysis_file("crash/managed_peaks.sql"), scene.process.id,
                                      scene.failure.time_ns),
               [&](const NamedRow& row) { peaks.push_back(row.integer("bytes")); });
  if (peaks.size() < 2) return {};
  std::vector<std::string> texts;
  std::ranges::transform(peaks, std::back_inserter(texts), bytes_text);
  return fmt::format(
      "From the start of the run to its end, live managed memory peaked at {}: {}. The view live_memory has "
      "every change.",
      store::listed(texts), peaks.back() > peaks.front() ? "it grew" : "it did not grow, so this is no leak");
}

std::vector<std::string> history_lines(const Scene& scene, int64_t allocation_id) {
  const Failure& failure = scene.failure;
  const int64_t before_ns = failure.on_gpu && !scene.suspects.empty()
                                ? scene.catalog.launch(scene.suspects[0].launch_id).call_ns
                                : failure.time_ns;
  std::vector<std::string> lines;
  const auto read = [&](const NamedRow& row) {
    if (const int64_t owners = row.integer("earlier_owners")) {
      lines.push_back(
          fmt::format("That address had belonged to {} before.", counted(owners, "other allocation")));
    }
    if (row.integer("is_complete") == 0) return;
    lines.push_back(
        fmt::format("Until then the buffer had {} and {}, and {} of it had moved.{}",
                    counted(row.integer("cpu_faults"), "CPU fault"),
                    counted(row.integer("gpu_faults"), "GPU fault"), bytes_text(row.integer("moved_bytes")),
                    row.integer("may_be_touched") != 0 ? "" : " This page had never been touched before."));
  };
  if (scene.catalog.allocation(allocation_id).kind != "managed") return lines;
  for_each_row(scene.database().query(analysis_file("crash/range_history.sql"), allocation_id,
                                      failure.address, failure.time_ns, before_ns),
               read);
  return lines;
}

std::string vendor_report_line(const Scene& scene) {
  std::vector<std::string> facts;
  for_each_row(scene.database().query(analysis_file("crash/used_gpus.sql"), scene.process.id),
               [&](const NamedRow& row) {
                 const char* mark = row.integer("id") == scene.failure.device_id ? ", which failed first"
                                    : row.integer("failed") != 0                 ? ", which failed too"
                                                                                 : "";
                 facts.push_back(
                     fmt::format("GPU {} ({}{})", row.integer("ordinal"), printable(row.text("name")), mark));
               });
  if (!scene.process.driver_version.empty())
    facts.push_back("driver " + printable(scene.process.driver_version));
  if (!scene.process.cuda_version.empty()) facts.push_back("CUDA " + printable(scene.process.cuda_version));
  if (scene.failure.evidence == Evidence::fatal_fault) {
    facts.push_back(fmt::format("fatal fault type {} with reason {}", scene.failure.fault_type,
                                printable(scene.failure.reason)));
  }
  return facts.empty() ? "" : "For a vendor report: " + store::listed(facts, facts.size()) + ".";
}

// A refused allocation that was never made good, which leaves its pointer null.
const FailedCall* unanswered_refusal(const Scene& scene) {
  constexpr const char* kSql =
      "SELECT 1 FROM _allocations WHERE process_id = ? AND site_id = ? AND alloc_ns > ?";
  for (auto call = scene.calls.rbegin(); call != scene.calls.rend(); ++call) {
    if (!call->is_out_of_memory() || call->time_ns > scene.failure.time_ns) continue;
    return scene.database().integer(kSql, scene.process.id, call->site_id, call->time_ns) ? nullptr : &*call;
  }
  return nullptr;
}

// Whether mapped memory can be reached depends on calls and on owners, and never shows that the driver
// failed.
bool explain_mapping(const Scene& scene, const store::Allocation& allocation, Verdict& verdict) {
  const Failure& failure = scene.failure;
  if (allocation.api == "cuMemMap") {
    store::Statement last = scene.database().query(analysis_file("crash/last_access_call.sql"), allocation.id,
                                                   failure.address, failure.time_ns, failure.device_id);
    const bool was_allowed = last.step() && last.text(0) == "allow_access";
    verdict.facts.emplace_back(
        was_allowed
            ? "It is a mapping, which cuMemSetAccess had opened to that side, perhaps for reading only."
            : "It is a mapping, and no cuMemSetAccess that opens it to that side was recorded.");
    verdict.fix =
        "Call cuMemSetAccess for the whole range and each GPU that uses it, and unmap it only after its last "
        "use.";
    return true;
  }
  const auto names = [&](std::string_view part) { return allocation.api.find(part) != std::string::npos; };
  if (!names("Ipc") && !names("Import") && !names("External") && !names("Graphics")) return false;
  verdict.facts.emplace_back("It belongs to another process or API, whose calls are not in this recording.");
  verdict.fix = "Check that its owner keeps it alive, and mapped, until this use has finished.";
  return true;
}

}  // namespace

Verdict use_after_end(const Scene& scene, int64_t allocation_id, std::vector<Suspect> suspects) {
  const store::Allocation& allocation = scene.catalog.allocation(allocation_id);
  Verdict verdict{.word = allocation.was_reset() ? "use_after_reset" : "use_after_free",
                  .allocation_id = allocation_id};
  verdict.headline = fmt::format("{} {} after it was {}.", deed_text(scene, suspects),
                                 buffer_name(scene.catalog, allocation_id), ending_text(allocation));
  verdict.facts = lifetime_lines(scene.catalog, allocation_id, scene.failure.time_ns);
  verdict.fix = allocation.was_reset()
                    ? "A reset frees every allocation of the device. Remove it, or allocate again after it."
                    : "Free the buffer after its last use, or allocate it again first.";
  verdict.suspects = std::move(suspects);
  return verdict;
}

Verdict null_pointer(const Scene& scene, std::vector<Suspect> suspects) {
  Verdict verdict{.word = "null_pointer",
                  .fix = "Find where that pointer should be set, and check that its allocation succeeds."};
  const std::string deed =
      fmt::format("{} a null pointer ({}).", deed_text(scene, suspects), location_text(scene.failure));
  if (const FailedCall* refusal = unanswered_refusal(scene)) {
    verdict = refused_allocation(scene, *refusal);
    verdict.facts.push_back("The program went on, probably with that pointer still null. " + deed);
  } else {
    verdict.headline = deed;
  }
  verdict.suspects = std::move(suspects);
  return verdict;
}

Verdict failure_on_live_memory(const Scene& scene, int64_t allocation_id, std::vector<Suspect> suspects) {
  const Failure& failure = scene.failure;
  const store::Allocation& allocation = scene.catalog.allocation(allocation_id);
  const std::string deed = deed_text(scene, suspects) + " " + buffer_name(scene.catalog, allocation_id);
  Verdict verdict{
      .word = "valid_access_failed", .allocation_id = allocation_id, .suspects = std::move(suspects)};
  verdict.facts = lifetime_lines(scene.catalog, allocation_id, failure.time_ns);
  if (failure.reason == "out_of_memory") {
    verdict.word = "out_of_memory";
    verdict.headline = deed + ", and the driver found no memory for the page.";
    append(verdict.facts, {"The access itself was valid: the driver gives up on every fault that is waiting.",
                           live_totals_line(scene, failure.time_ns), managed_peaks_line(scene)});
    verdict.fix =
        "Managed memory is bounded by the host's and the GPUs' memory together. Hold less of it at once.";
    return verdict;
  }
  verdict.headline = deed + " while it was live, and yet the access failed.";
  const int64_t offset = std::max<int64_t>(*failure.address - allocation.address, 0);
  const bool is_last = allocation.bytes - offset <= scene.process.page_bytes;
  verdict.facts.push_back(
      fmt::format("{} is {}.", store::capitalized(location_text(failure)),
                  is_last ? "at the buffer's end" : bytes_text(offset) + " into the buffer"));
  if (explain_mapping(scene, allocation, verdict)) return verdict;
  if (failure.on_gpu && allocation.kind == "device" && allocation.device_id != 0 && failure.device_id != 0 &&
      allocation.device_id != failure.device_id) {
    verdict.facts.push_back(fmt::format("It is memory of {}, and the access came from {}.",
                                        device_text(scene.catalog, allocation.device_id),
                                        device_text(scene.catalog, failure.device_id)));
    verdict.fix = "Call cudaDeviceEnablePeerAccess first, or allocate the buffer with cudaMallocManaged.";
    return verdict;
  }
  if (failure.reason == "permissions") {
    verdict.facts.emplace_back("The driver says that the page does not permit this kind of access.");
    verdict.fix = "Check whether the range was registered, mapped or protected as read-only.";
    return verdict;
  }
  verdict.facts.emplace_back("No fault of the program was found.");
  append(verdict.facts, history_lines(scene, allocation_id));
  append(verdict.facts,
         {live_totals_line(scene, failure.time_ns), managed_peaks_line(scene), vendor_report_line(scene)});
  verdict.fix =
      "Use a newer driver. If it still fails, send NVIDIA this text, the profile and the output of "
      "nvidia-bug-report.sh.";
  verdict.sanitizer_helps = failure.on_gpu;
  return verdict;
}

Verdict refused_allocation(const Scene& scene, const FailedCall& call) {
  constexpr const char* kArgumentSql =
      "SELECT value FROM _failed_call_arguments WHERE call_id = ? AND name = ?";
  const store::Database& database = scene.database();
  const std::optional<int64_t> bytes = database.integer(kArgumentSql, call.id, std::string_view("bytes"));
  const std::optional<int64_t> managed = database.integer(kArgumentSql, call.id, std::string_view("managed"));
  const int64_t card_bytes =
      database.integer("SELECT max(memory_bytes) FROM _devices WHERE process_id = ?", scene.process.id)
          .value_or(0);

  Verdict verdict{.word = "out_of_memory",
                  .fix = "Hold less memory at once, and see what other processes hold."};
  verdict.headline = fmt::format("{} ran out of memory{}.", call.api,
                                 bytes >= 0 ? " when asked for " + bytes_text(*bytes) : "");
  verdict.facts = {source_line(scene.catalog, "Called", call.site_id)};
  if (bytes && *bytes < 0) {
    verdict.facts.push_back(fmt::format("The size is {}, made unsigned.", *bytes));
    verdict.fix = "Compute the size in size_t: it has overflowed or is negative.";
  } else if (managed == 0 && call.api.find("Host") == std::string::npos) {
    verdict.facts.push_back(
        fmt::format("The request was not managed memory, so it had to fit on the GPU{}.",
                    card_bytes > 0 ? ", which has " + bytes_text(card_bytes) + " in all" : ""));
    verdict.fix =
        "Ask for less, or allocate this buffer with cudaMallocManaged, which can spill to the host. If a "
        "library made the call, its managed-memory setting is not in effect for it.";
  } else if (managed == 1) {
    verdict.facts.emplace_back("The request was for managed memory.");
  }
  verdict.facts.push_back(live_totals_line(scene, call.time_ns));
  return verdict;
}

}  // namespace uvmprof::analysis::crash

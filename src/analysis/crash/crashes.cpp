#include "analysis/crash/crashes.hpp"

#include <algorithm>
#include <set>

#include "analysis/crash/verdict.hpp"
#include "analysis/crash/warnings.hpp"
#include "analysis/files.hpp"
#include "base/readable.hpp"
#include "store/named_row.hpp"
#include "store/phrases.hpp"

namespace uvmprof::analysis::crash {
namespace {

using store::id_or_null;

// Each costs a pass over the allocations. The view failed_calls still has them all.
constexpr size_t kMostCallsExplained = 50;

std::string_view word(Evidence evidence) {
  constexpr std::array kWords{"fatal_fault", "signal", "ordinary_fault", "failed_call", "exit_status"};
  return kWords.at(static_cast<size_t>(evidence));
}

int64_t echoes(const Scene& scene) {
  if (!scene.failure.first_report) return 0;
  int64_t reports = 0;
  for (const FailedCall& call : scene.calls) {
    if (call.code == scene.failure.first_report->code) reports += call.repeats;
  }
  return std::max<int64_t>(reports - 1, 0);
}

std::vector<std::string> gpu_report_lines(const Scene& scene) {
  const std::optional<FailedCall>& call = scene.failure.first_report;
  if (!call) return {"No CUDA call reported the error before the process ended."};
  const int64_t later = echoes(scene);
  return {fmt::format("CUDA reported it only later, as {} from {}{}{}.", call->error_text(), call->api,
                      call->site_id != 0 ? " at " + place_text(scene.catalog, call->site_id) : "",
                      later > 0 ? ", and " + counted(later, "more call") + " echoed it" : ""),
          scene.failure.evidence == Evidence::ordinary_fault
              ? "This is weaker evidence than a fatal fault: the address is that of the last ordinary fault "
                "outside "
                "every allocation. `--source driver` records the fatal one."
              : ""};
}

std::string message(const Scene& scene, const Verdict& verdict) {
  std::vector<std::string> lines{verdict.headline};
  append(lines, verdict.facts);
  const Failure& failure = scene.failure;
  if (!failure.on_gpu && failure.evidence != Evidence::failed_call) {
    lines.push_back(source_line(scene.catalog, "Accessed", failure.site_id, failure.stack_id));
  }
  if (failure.on_gpu || !verdict.suspects.empty()) append(lines, suspect_lines(scene, verdict.suspects));
  if (failure.on_gpu) append(lines, gpu_report_lines(scene));
  return store::joined_lines(lines);
}

// The value that all the suspects have, or 0.
int64_t shared_by(const Scene& scene, const Verdict& verdict, int64_t store::Launch::*member) {
  std::set<int64_t> values;
  for (const Suspect& suspect : verdict.suspects)
    values.insert(scene.catalog.launch(suspect.like_id).*member);
  return values.size() == 1 ? *values.begin() : 0;
}

std::string_view launch_link(const Scene& scene, const Verdict& verdict) {
  if (verdict.suspects.size() != 1) return verdict.suspects.empty() ? "none" : "ambiguous";
  return scene.suspects.size() == 1 ? "exact" : "inferred";
}

void save_crash(const Scene& scene, const Verdict& verdict) {
  const Failure& failure = scene.failure;
  const store::Database& database = scene.database();
  database.prepare("INSERT INTO _crashes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")
      .run(
          scene.process.id, verdict.word, word(failure.evidence), failure.time_ns,
          std::string_view(failure.on_gpu ? "gpu" : "cpu"), failure.access, failure.address,
          id_or_null(verdict.allocation_id),
          id_or_null(verdict.suspects.size() == 1 ? verdict.suspects[0].launch_id : 0),
          launch_link(scene, verdict), id_or_null(shared_by(scene, verdict, &store::Launch::stream_id)),
          id_or_null(failure.on_gpu ? shared_by(scene, verdict, &store::Launch::site_id) : failure.site_id),
          id_or_null(failure.first_report ? failure.first_report->id : 0), echoes(scene),
          message(scene, verdict), verdict.fix,
          verdict.sanitizer_helps ? std::optional(sanitizer_command(scene, verdict.suspects)) : std::nullopt);
  const std::optional<int64_t> crash_id = database.integer("SELECT last_insert_rowid()");
  store::Statement insert = database.prepare("INSERT INTO _crash_suspects VALUES (?, ?)");
  for (const Suspect& suspect : verdict.suspects) insert.run(crash_id, suspect.launch_id);
}

std::vector<Warning> call_warnings(const Scene& scene, int64_t until_ns) {
  std::vector<Warning> warnings;
  for (const FailedCall& call : scene.calls) {
    if (call.time_ns > until_ns || warnings.size() == kMostCallsExplained) break;
    if (std::optional<Warning> warning = explain_failed_call(scene, call))
      warnings.push_back(std::move(*warning));
  }
  return warnings;
}

// A refused allocation or a stale pointer is the crash if the process then did nothing more, and did not end
// well.
std::optional<Verdict> judge_last_call(Scene& scene, const std::vector<Warning>& warnings) {
  const store::Process& process = scene.process;
  if (warnings.empty() || process.exit_code == 0 || process.end_reason == "running") return std::nullopt;
  const int64_t work_ns = last_work_ns(scene);
  for (const Warning& warning : warnings) {
    const FailedCall& call = *std::ranges::find(scene.calls, warning.failed_call_id, &FailedCall::id);
    // Destructors that free again after a reset are common, and harmless.
    const bool is_stale_use = warning.stale_address && call.api.find("Free") == std::string::npos;
    if (call.time_ns < work_ns || !(call.is_out_of_memory() || is_stale_use)) continue;
    scene.failure = {.evidence = Evidence::failed_call,
                     .time_ns = call.time_ns,
                     .address = warning.stale_address,
                     .site_id = call.site_id,
                     .first_report = call};
    if (!is_stale_use) return refused_allocation(scene, call);
    Verdict verdict = use_after_end(scene, warning.allocation_id, {});
    verdict.facts.push_back(
        source_line(scene.catalog, "Passed to " + call.api + ", which failed,", call.site_id));
    return verdict;
  }
  return std::nullopt;
}

Verdict judge(const Scene& scene) {
  if (!scene.failure.address) return judge_without_address(scene);
  return scene.failure.on_gpu ? judge_gpu_access(scene) : judge_host_access(scene);
}

void examine(store::Catalog& catalog, int64_t process_id, std::vector<Warning>& all_warnings) {
  Scene scene{catalog, catalog.process(process_id), failed_calls(catalog.database(), process_id)};
  const std::optional<Failure> failure = first_failure(scene);
  const std::vector<Warning> warnings = call_warnings(scene, failure ? failure->time_ns : INT64_MAX);
  all_warnings.insert(all_warnings.end(), warnings.begin(), warnings.end());

  std::optional<Verdict> verdict;
  if (failure) {
    scene.failure = *failure;
    scene.suspects = unfinished_launches(scene);
    verdict = judge(scene);
  } else {
    verdict = judge_last_call(scene, warnings);
  }
  if (!verdict) return;
  save_crash(scene, *verdict);
  std::erase_if(all_warnings, [&](const Warning& warning) {
    const bool same_buffer = warning.allocation_id != 0 && warning.allocation_id == verdict->allocation_id;
    return warning.process_id == process_id &&
           (warning.lines[0] == verdict->headline || (same_buffer && warning.kind == "dangling_argument") ||
            (scene.failure.first_report && warning.failed_call_id == scene.failure.first_report->id));
  });
}

}  // namespace

void explain_crashes(store::Database& database) {
  database.execute("DELETE FROM _crashes; DELETE FROM _crash_suspects; DELETE FROM _warnings");
  store::Catalog catalog(database);
  std::vector<Warning> warnings = dangling_arguments(catalog);
  store::for_each_row(
      database.query(analysis_file("crash/troubled_processes.sql")),
      [&](const store::NamedRow& row) { examine(catalog, row.integer("process_id"), warnings); });

  std::ranges::stable_sort(
      warnings, {}, [](const Warning& warning) { return std::pair(warning.process_id, warning.time_ns); });
  store::Statement insert =
      database.prepare("INSERT INTO _warnings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
  for (const Warning& warning : warnings) {
    insert.run(warning.process_id, warning.kind, warning.time_ns, warning.repeats,
               id_or_null(warning.allocation_id), id_or_null(warning.launch_id),
               id_or_null(warning.failed_call_id), id_or_null(warning.site_id),
               store::joined_lines(warning.lines), warning.fix);
  }
}

}  // namespace uvmprof::analysis::crash

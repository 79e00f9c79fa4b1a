#include "analysis/crash/scene.hpp"

#include <algorithm>
#include <csignal>
#include <map>

#include "analysis/files.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "record/vocabulary.hpp"
#include "store/named_row.hpp"

namespace uvmprof::analysis::crash {
namespace {

using store::for_each_row;
using store::NamedRow;

bool died_of_bad_access(const store::Process& process) {
  const int64_t signal = process.signal.value_or(0);
  return signal == SIGSEGV || signal == SIGBUS;
}

// Garbage collectors and the like take these signals and go on, while a crash handler reports and exits.
bool was_fatal(const Scene& scene, int64_t signal_ns) {
  constexpr int64_t kLongestCrashHandlerNs = 10'000'000'000;
  const store::Process& process = scene.process;
  if (process.exit_code == 0 || process.end_reason == "running") return false;
  if (died_of_bad_access(process)) return true;
  if (process.end_reason == "exited" && !process.exit_code) return false;
  return process.end_ns.value_or(signal_ns) - signal_ns < kLongestCrashHandlerNs &&
         last_work_ns(scene) <= signal_ns;
}

std::optional<Failure> fatal_signal(const Scene& scene) {
  std::optional<Failure> failure;
  const auto read = [&](const NamedRow& row) {
    if (!was_fatal(scene, row.integer("time_ns"))) return;
    // A signal that was sent, or that a non-canonical address raised, carries no address.
    const bool has_address = row.integer("code") > 0 && row.integer("code") != SI_KERNEL;
    failure = {.evidence = Evidence::signal,
               .time_ns = row.integer("time_ns"),
               .address = has_address ? row.maybe("address") : std::nullopt,
               .access = row.text("access"),
               .site_id = row.integer("site_id"),
               .stack_id = row.integer("stack_id")};
  };
  for_each_row(scene.database().query("SELECT * FROM _signals WHERE process_id = ?", scene.process.id), read);
  if (failure || !died_of_bad_access(scene.process)) return failure;
  return Failure{.evidence = Evidence::exit_status, .time_ns = scene.process.end_ns.value_or(INT64_MAX - 1)};
}

std::optional<Failure> fatal_fault(const Scene& scene) {
  constexpr const char* kSql =
      "SELECT * FROM _fatal_faults WHERE process_id = ? ORDER BY time_ns, id LIMIT 1";
  std::optional<Failure> failure;
  for_each_row(scene.database().query(kSql, scene.process.id), [&](const NamedRow& row) {
    failure = {.evidence = Evidence::fatal_fault,
               .time_ns = row.integer("time_ns"),
               .on_gpu = row.text("processor") == "gpu",
               .address = row.integer("address"),
               .span_bytes = scene.process.page_bytes,
               .access = row.text("access"),
               .reason = row.text("reason"),
               .fault_type = row.integer("fault_type"),
               .device_id = row.integer("device_id")};
  });
  return failure;
}

// A fatal CPU fault has no instruction of its own. The signal that follows it has, or the fault before it.
void add_host_line(const Scene& scene, Failure& fault, const std::optional<Failure>& signal) {
  if (signal && signal->address && *signal->address / fault.span_bytes == *fault.address / fault.span_bytes) {
    fault.address = signal->address;
    fault.span_bytes = 1;
    fault.site_id = signal->site_id;
    fault.stack_id = signal->stack_id;
    return;
  }
  constexpr const char* kSql =
      "SELECT site_id FROM _fault_groups WHERE process_id = ?1 AND processor = 'cpu' AND first_ns <= ?2 "
      "AND ?3 BETWEEN low_address AND high_address ORDER BY last_ns DESC LIMIT 1";
  fault.site_id = scene.database().integer(kSql, scene.process.id, fault.time_ns, fault.address).value_or(0);
}

// An error with no fatal fault. The driver raises an ordinary fault before it gives up on an address.
Failure gpu_error(const Scene& scene, const FailedCall& call) {
  Failure failure{.evidence = Evidence::failed_call, .time_ns = call.time_ns, .on_gpu = true};
  if (call.code != kIllegalAddress) return failure;
  for_each_row(scene.database().query(analysis_file("crash/stray_fault.sql"), scene.process.id, call.time_ns),
               [&](const NamedRow& row) {
                 failure = {.evidence = Evidence::ordinary_fault,
                            .time_ns = row.integer("time_ns"),
                            .on_gpu = true,
                            .address = row.integer("address"),
                            .span_bytes = scene.process.page_bytes,
                            .access = row.text("access"),
                            .device_id = row.integer("device_id")};
               });
  return failure;
}

}  // namespace

bool FailedCall::is_sticky() const { return record::is_sticky_error(code); }

std::string FailedCall::error_text() const {
  return error.empty() ? fmt::format("error {}", code) : fmt::format("{} ({})", printable(error), code);
}

std::string HostMapping::text() const {
  if (kind == "stack" || kind == "heap") return "the host's " + kind;
  if (kind == "file") return "host memory of " + printable(base_name(path));
  return is_ordinary_memory() ? "ordinary host memory" : "reserved address space";
}

std::vector<FailedCall> failed_calls(const store::Database& database, int64_t process_id) {
  std::vector<FailedCall> calls;
  for_each_row(
      database.query("SELECT * FROM _failed_calls WHERE process_id = ? ORDER BY time_ns, id", process_id),
      [&](const NamedRow& row) {
        calls.push_back({.id = row.integer("id"),
                         .time_ns = row.integer("time_ns"),
                         .api = printable(row.text("api")),
                         .code = row.integer("code"),
                         .error = row.text("error"),
                         .repeats = row.integer("repeats"),
                         .site_id = row.integer("site_id"),
                         .launch_id = row.integer("launch_id")});
      });
  return calls;
}

std::optional<Failure> first_failure(const Scene& scene) {
  const std::optional<Failure> signal = fatal_signal(scene);
  const auto sticky = std::ranges::find_if(scene.calls, &FailedCall::is_sticky);
  const bool was_reported = sticky != scene.calls.end();

  std::optional<Failure> first = fatal_fault(scene);
  if (first && !first->on_gpu) add_host_line(scene, *first, signal);
  if (was_reported && (!first || sticky->time_ns < first->time_ns)) first = gpu_error(scene, *sticky);
  if (signal && (!first || signal->time_ns < first->time_ns)) first = signal;
  if (first && first->on_gpu && was_reported) first->first_report = *sticky;
  return first;
}

std::vector<Suspect> unfinished_launches(const Scene& scene) {
  const Failure& failure = scene.failure;
  const int64_t address = failure.address.value_or(0);
  store::Statement rows = scene.database().query(analysis_file("crash/suspects.sql"), scene.process.id,
                                                 failure.time_ns, store::id_or_null(failure.device_id),
                                                 address, failure.on_gpu ? failure.end() : 0);
  std::vector<Suspect> suspects;
  std::map<std::pair<int64_t, int64_t>, int64_t> first_alike;
  while (rows.step()) {
    const auto like = first_alike.try_emplace({rows.integer(1), rows.integer(2)}, rows.integer(0)).first;
    suspects.push_back({.launch_id = rows.integer(0), .like_id = like->second});
  }
  return suspects;
}

int64_t last_work_ns(const Scene& scene) {
  return scene.database().integer(analysis_file("crash/last_work.sql"), scene.process.id).value_or(0);
}

int64_t allocation_at(const Scene& scene, int64_t address, int64_t span_bytes, int64_t time_ns) {
  if (address > INT64_MAX - span_bytes) return 0;
  const std::string_view sql = analysis_file("crash/allocation_at.sql");
  return scene.database().integer(sql, scene.process.id, address, address + span_bytes, time_ns).value_or(0);
}

std::optional<HostMapping> mapping_at(const Scene& scene, int64_t address) {
  constexpr const char* kSql =
      "SELECT * FROM _host_mappings WHERE process_id = ?1 AND start_address <= ?2 AND end_address > ?2";
  std::optional<HostMapping> mapping;
  for_each_row(scene.database().query(kSql, scene.process.id, address), [&](const NamedRow& row) {
    mapping = {row.integer("start_address"), row.integer("end_address"), row.text("kind"), row.text("path")};
  });
  return mapping;
}

}  // namespace uvmprof::analysis::crash

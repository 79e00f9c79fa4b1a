#include "analysis/crash/warnings.hpp"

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

constexpr int64_t kShuttingDown = 4;
constexpr int64_t kInvalidDevice = 101;

struct CallArgument {
  std::string name;
  int64_t value = 0;
  bool is_pointer = false;
  int64_t pointee = 0;
};

struct Call {
  const FailedCall& failed;
  std::vector<CallArgument> arguments;

  bool is(std::string_view family) const { return failed.api.find(family) != std::string::npos; }
  std::optional<int64_t> value(std::string_view name) const {
    const auto found = std::ranges::find(arguments, name, &CallArgument::name);
    return found == arguments.end() ? std::nullopt : std::optional(found->value);
  }
};

// These limits are the same on every GPU that CUDA still supports.
std::string rejection_reason(const store::Launch& launch, int64_t code) {
  const auto [x, y, z] = launch.block;
  if (std::ranges::min(launch.grid) == 0 || std::ranges::min(launch.block) == 0)
    return "No dimension may be 0.";
  if (x > 1024 || y > 1024 || z > 1024 || x * y * z > 1024) return "A block may have at most 1,024 threads.";
  if (z > 64) return "A block may be at most 64 deep in z.";
  if (launch.grid[1] > 65535 || launch.grid[2] > 65535) return "A grid may be at most 65,535 in y and z.";
  if (launch.grid[0] > INT32_MAX) return "A grid may be at most 2,147,483,647 in x.";
  switch (code) {
    case 1: return "The dimensions are legal, so check its shared memory and its __launch_bounds__.";
    case 209: return "The program holds no code for this GPU: check nvcc's -arch.";
    case 701: return "The block needs more registers than a multiprocessor has: use fewer threads.";
    case 720: return "A cooperative launch needs all its blocks on the GPU at once: use fewer.";
    default: return {};
  }
}

void explain_rejection(const Scene& scene, const FailedCall& call, Warning& warning) {
  const store::Launch& launch = scene.catalog.launch(call.launch_id);
  warning.kind = "rejected_launch";
  warning.lines = {fmt::format("{} never ran: its launch was rejected with {}.",
                               store::capitalized(launch_name(scene.catalog, launch.id)), call.error_text()),
                   source_line(scene.catalog, "Launched", warning.site_id),
                   std::string(trimmed(fmt::format("It asked for {}. {}", geometry_text(launch),
                                                   rejection_reason(launch, call.code))))};
  warning.fix =
      "Correct the launch, and call cudaGetLastError() after it: synchronising does not report this.";
}

void explain_device(const Scene& scene, const Call& call, int64_t ordinal, Warning& warning) {
  constexpr const char* kSql =
      "SELECT count(*) AS devices, max(ordinal = ?2) AS is_there, "
      "  max(demand_paging = 0 AND (ordinal = ?2 OR ?2 < 0)) AS cannot_page FROM _devices WHERE process_id = "
      "?1";
  for_each_row(scene.database().query(kSql, scene.process.id, ordinal), [&](const NamedRow& row) {
    const int64_t devices = row.integer("devices");
    if (row.integer("cannot_page") != 0) {
      warning.lines.emplace_back(
          "The device ordinal is right, but this platform cannot prefetch or place managed "
          "memory: its GPU lacks concurrent managed access, as on Windows, WSL and before Pascal.");
      warning.fix = "Make the call only where cudaDevAttrConcurrentManagedAccess is 1.";
    } else if (call.failed.code == kInvalidDevice && devices > 0 && row.integer("is_there") == 0 &&
               ordinal != -1) {
      warning.lines.push_back(
          fmt::format("The device ordinal is wrong: there is no device {}. This process sees {}, "
                      "numbered from 0.",
                      ordinal, counted(devices, "GPU")));
      warning.fix = "Pass the number that cudaGetDevice gives.";
    }
  });
}

// A host pointer is often right, so where it lies is only a remark.
void explain_foreign_pointer(const Scene& scene, const Call& call, const CallArgument& argument,
                             Warning& warning, std::vector<std::string>& remarks) {
  const std::string subject =
      fmt::format("Its {}, {},", printable(argument.name), address_text(argument.value));
  const std::optional<HostMapping> mapping = mapping_at(scene, argument.value);
  const std::string where = mapping ? "is in " + mapping->text() : "is in no CUDA allocation";
  const int64_t held_id =
      argument.pointee == 0 ? 0 : allocation_at(scene, argument.pointee, 1, call.failed.time_ns);
  if (argument.value == 0) {
    warning.lines.push_back(fmt::format("Its {} is null.", printable(argument.name)));
  } else if (held_id != 0) {
    warning.allocation_id = held_id;
    warning.lines.push_back(fmt::format("{} {}. It is the address of a variable that points at {}.", subject,
                                        where, buffer_text(scene.catalog, held_id)));
    warning.fix = "Pass the pointer itself, without the &.";
  } else {
    remarks.push_back(fmt::format("{} {}.", subject, where));
  }
}

// One buffer can be made of many mappings, side by side.
int64_t end_of_adjacent_mappings(const Scene& scene, const store::Allocation& allocation, int64_t time_ns) {
  int64_t end = allocation.end();
  if (allocation.api != "cuMemMap") return end;
  for (store::Statement next = scene.database().query(
           "SELECT address, bytes FROM _allocations WHERE process_id = ?1 AND address >= ?2 AND alloc_ns <= "
           "?3"
           " AND coalesce(free_ns, ?3 + 1) > ?3 AND parent_id IS NULL ORDER BY address",
           scene.process.id, end, time_ns);
       next.step() && next.integer(0) == end;) {
    end += next.integer(1);
  }
  return end;
}

void explain_own_pointer(const Scene& scene, const Call& call, const CallArgument& argument, int64_t id,
                         Warning& warning) {
  const store::Allocation& allocation = scene.catalog.allocation(id);
  const std::string subject =
      fmt::format("Its {} points into {}", printable(argument.name), buffer_text(scene.catalog, id));
  const auto blame = [&](const std::string& flaw, const char* fix) {
    warning.allocation_id = id;
    warning.lines.push_back(fmt::format("{}, {}.", subject, flaw));
    warning.fix = fix;
  };
  const int64_t left_bytes =
      end_of_adjacent_mappings(scene, allocation, call.failed.time_ns) - argument.value;
  if (allocation.ended_by(call.failed.time_ns)) {
    blame("which had been " + ending_text(allocation),
          "Stop using the pointer there, or allocate the buffer again.");
    append(warning.lines, lifetime_lines(scene.catalog, id, call.failed.time_ns));
    warning.stale_address = argument.value;
  } else if (call.value("bytes") > left_bytes) {
    blame(fmt::format("which has {} from there on, not the {} asked for", counted(left_bytes, "byte"),
                      count_text(*call.value("bytes"))),
          "Correct the size.");
  } else if (call.is("Free") && argument.value != allocation.address) {
    blame("but not at its start", "Free the pointer that the allocation returned.");
  } else if ((call.is("Prefetch") || call.is("Advise")) && allocation.kind != "managed") {
    blame("which is not managed memory", "Allocate it with cudaMallocManaged, or drop the call.");
  } else if (warning.allocation_id == 0) {
    warning.allocation_id = id;
  }
}

std::vector<CallArgument> arguments_of(const Scene& scene, const FailedCall& call) {
  std::vector<CallArgument> arguments;
  for_each_row(scene.database().query(
                   "SELECT * FROM _failed_call_arguments WHERE call_id = ? ORDER BY position", call.id),
               [&](const NamedRow& row) {
                 arguments.push_back({row.text("name"), row.integer("value"), row.integer("is_pointer") != 0,
                                      row.integer("pointee")});
               });
  return arguments;
}

}  // namespace

std::optional<Warning> explain_failed_call(const Scene& scene, const FailedCall& failed) {
  if (failed.is_sticky() || failed.code == kShuttingDown) return std::nullopt;
  Warning warning{.process_id = scene.process.id,
                  .kind = "failed_call",
                  .time_ns = failed.time_ns,
                  .repeats = failed.repeats,
                  .launch_id = failed.launch_id,
                  .failed_call_id = failed.id,
                  .site_id = failed.site_id,
                  .fix = "Check what the call returns."};
  if (failed.is_out_of_memory()) {
    const Verdict refusal = refused_allocation(scene, failed);
    warning.lines = {refusal.headline};
    append(warning.lines, refusal.facts);
    warning.fix = refusal.fix;
    return warning;
  }
  if (scene.catalog.launch(failed.launch_id).kind == "kernel") {
    explain_rejection(scene, failed, warning);
    return warning;
  }
  const Call call{failed, arguments_of(scene, failed)};
  if (call.arguments.empty() && failed.launch_id == 0 && !call.is("Launch")) return std::nullopt;
  warning.lines = {fmt::format("{} failed with {}.", failed.api, failed.error_text()),
                   source_line(scene.catalog, "Called", failed.site_id)};
  const size_t plain_lines = warning.lines.size();
  std::vector<std::string> remarks;
  for (const CallArgument& argument : call.arguments) {
    if (argument.is_pointer) {
      const int64_t id = allocation_at(scene, argument.value, 1, failed.time_ns);
      id != 0 ? explain_own_pointer(scene, call, argument, id, warning)
              : explain_foreign_pointer(scene, call, argument, warning, remarks);
    }
    if (argument.name == "device") explain_device(scene, call, static_cast<int32_t>(argument.value), warning);
  }
  if (warning.lines.size() == plain_lines) append(warning.lines, remarks);
  return warning;
}

std::vector<Warning> dangling_arguments(store::Catalog& catalog) {
  std::vector<Warning> warnings;
  if (!catalog.database().integer("SELECT 1 FROM _arguments WHERE dangling")) return warnings;
  for_each_row(catalog.database().query(analysis_file("crash/dangling.sql")), [&](const NamedRow& row) {
    const store::Launch& launch = catalog.launch(row.integer("launch_id"));
    const store::Allocation& allocation = catalog.allocation(row.integer("allocation_id"));
    const store::Argument argument{row.integer("parameter"), row.integer("parameter_offset"),
                                   row.integer("parameter_bytes")};
    Warning warning{
        .process_id = row.integer("process_id"),
        .kind = "dangling_argument",
        .time_ns = launch.call_ns,
        .repeats = row.integer("launches"),
        .allocation_id = allocation.id,
        .launch_id = launch.id,
        .site_id = launch.site_id,
        .fix = "Free the buffer after its last use, or pass a null pointer if the kernel does not use it."};
    warning.lines = {fmt::format("The {} of {} points into {}, which had been {}.", argument_text(argument),
                                 launch_name(catalog, launch.id), buffer_name(catalog, allocation.id),
                                 ending_text(allocation))};
    append(warning.lines, lifetime_lines(catalog, allocation.id, launch.call_ns));
    append(warning.lines,
           {source_line(catalog, "Launched", launch.site_id),
            "Freed memory often stays mapped, so using it can corrupt other data without any error."});
    warnings.push_back(std::move(warning));
  });
  return warnings;
}

}  // namespace uvmprof::analysis::crash

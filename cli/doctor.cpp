#include <fmt/core.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "command.hpp"
#include "profile/schema.hpp"
#include "recording.hpp"
#include "run/installation.hpp"
#include "uvm/driver.hpp"

namespace uvmprof::cli {
namespace {

constexpr int64_t kSelfTestBytes = int64_t{4} << 20;  // each way

// Prints what the check returns or throws, and says which.
template <typename Check>
bool passes(std::string_view subject, Check check) {
  try {
    fmt::print("{:<16} ok       {}\n", subject, printable(check()));
    return true;
  } catch (const Error& error) {
    fmt::print("{:<16} missing  {}\n", subject, printable(error.what()));
    if (!error.next_step().empty()) fmt::print("{:<25} {}\n", "", printable(error.next_step()));
    return false;
  }
}

store::Database record_self_test(record::Source source) {
  store::Database database(":memory:", store::Database::Mode::read_write);
  profile::create_schema(database);
  run::Program program;
  const run::JournalDirectory journal(std::nullopt);
  record_run({.command = {run::private_file("self_test")}, .settings = {.source = source}}, journal, program,
             database);
  journal.remove();
  if (program.wait_status() != 0) {
    throw Error("the test program failed",
                "Check that CUDA programs run here, and that the driver is new enough for this build.");
  }
  return database;
}

std::string describe_gpus(const store::Database& database) {
  store::Statement gpus = database.query(R"(
      SELECT group_concat(name || iif(demand_paging = 0, ' (no demand paging, so no GPU faults)', '')
                               || iif(system_memory IN ('hmm', 'ats'), ' with ' || upper(system_memory), ''), ', ')
      FROM devices)");
  return gpus.step() ? gpus.text(0) : "";
}

std::string self_test(record::Source source) {
  const store::Database database = record_self_test(source);
  if (store::Statement note =
          database.query("SELECT source_note FROM recordings WHERE completeness = 'not_recorded'");
      note.step()) {
    throw Error(note.text(0), "Record with the other --source.");
  }
  const auto count = [&](std::string_view query) { return database.integer(query).value_or(0); };
  const int64_t up = count("SELECT sum(bytes) FROM migrations WHERE direction = 'host_to_device'");
  const int64_t down = count("SELECT sum(bytes) FROM migrations WHERE direction = 'device_to_host'");
  const int64_t unlinked = count(
      "SELECT count(*) FROM faults WHERE processor = 'gpu' AND (allocation_id IS NULL OR launch_id IS NULL)");
  if (up != kSelfTestBytes || down != kSelfTestBytes || unlinked != 0) {
    throw Error(
        fmt::format("{} bytes should move each way, but {} and {} did, and {} faults are unlinked, on {}",
                    kSelfTestBytes, up, down, unlinked, describe_gpus(database)),
        "Do not rely on this source here.");
  }
  return fmt::format("4 MiB moved each way and every GPU fault is linked, on {}", describe_gpus(database));
}

int doctor(const Arguments& /*arguments*/) {
  const bool has_gpu = passes("GPU driver", [] {
    run::require_gpu();
    return "version " + (uvm::driver_version().empty() ? "unknown" : uvm::driver_version());
  });
  const bool has_collector = passes("Collector", [] {
    run::require_collector();
    run::injection_environment();
    return run::collector_path();
  });
  const bool has_journal = passes("Journal", [] {
    run::JournalDirectory(std::nullopt).remove();
    return "in " + temporary_directory();
  });
  bool can_record = false;
  if (has_gpu && has_collector && has_journal) {
    // CUPTI first: running a CUDA program may be what creates the driver's device nodes.
    can_record |= passes("--source cupti", [] { return self_test(record::Source::cupti); });
    can_record |= passes("--source driver", [] {
      if (const std::string obstacle = uvm::queue_obstacle(); !obstacle.empty()) {
        throw Error(
            obstacle,
            fmt::format("It needs driver {} or newer, and {} (in a container, pass it with --device).",
                        uvm::kOldestBranch, uvm::kToolsDevice));
      }
      return self_test(record::Source::driver);
    });
  }
  fmt::print("\n{}\n", can_record ? "This machine can record."
                                  : "This machine cannot record, but it can read any profile.");
  return can_record ? 0 : 1;
}

const Registration doctor_registration({
    .name = "doctor",
    .summary = "Say what this machine can record, and how to fix what it lacks",
    .details = "Where there is a GPU, it records a small program whose paging is known, from each source.\n"
               "It exits with 0 if at least one source gives the right answer.",
    .examples = {"uvmprof doctor"},
    .run = doctor,
});

}  // namespace
}  // namespace uvmprof::cli

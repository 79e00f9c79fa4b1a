#include <fmt/core.h>
#include <unistd.h>

#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "command.hpp"
#include "journal.hpp"
#include "record/clock.hpp"
#include "recording.hpp"
#include "report/summary.hpp"
#include "run/installation.hpp"
#include "run/output_name.hpp"
#include "store/profile.hpp"
#include "try_plan.hpp"

namespace uvmprof::cli {
namespace {

constexpr double kLongestSeconds = 1e9;
constexpr int64_t kLargestMebibytes = int64_t{1} << 32;

std::optional<int64_t> nanoseconds(const Arguments& arguments, std::string_view option) {
  const std::optional<std::string> text = arguments.text(option);
  if (!text) return std::nullopt;
  double seconds = -1;
  const char* end = text->data() + text->size() - (text->ends_with('s') ? 1 : 0);
  if (std::from_chars(text->data(), end, seconds).ptr != end ||
      !(seconds >= 0 && seconds <= kLongestSeconds)) {
    throw Error(fmt::format("--{} takes seconds, not '{}'", option, *text),
                "Give a number such as 30 or 0.5.", kUsageError);
  }
  return std::llround(seconds * record::kSecond);
}

RecordingRequest request_from(const Arguments& arguments) {
  RecordingRequest request{
      .command = arguments.program,
      .settings = {.source =
                       record::from_word<record::Source>(arguments.text("source").value_or("auto")).value(),
                   .detail =
                       record::from_word<record::Detail>(arguments.text("detail").value_or("full")).value(),
                   .follows_profiler_api = arguments.has("profiler-api")},
      .delay_ns = nanoseconds(arguments, "delay").value_or(0),
      .duration_ns = nanoseconds(arguments, "duration")};
  if (const auto mebibytes = arguments.integer("max-size", 1))
    request.most_bytes = std::min(*mebibytes, kLargestMebibytes) << 20;
  if (const auto folder = arguments.text("keep-journal"))
    request.kept_journal = run::expand_output_name(*folder);
  return request;
}

std::string output_path(const Arguments& arguments) {
  const std::optional<std::string> pattern = arguments.text("output");
  if (!pattern) return run::default_output_name(arguments.program.front());
  if (arguments.has("force") && run::is_shared_between_ranks(*pattern)) {
    throw Error("with --force, every rank would replace " + *pattern,
                "Put %r in the name, as in -o out.%r.db.", kUsageError);
  }
  return run::expand_output_name(*pattern);
}

int run_command(const Arguments& arguments) {
  RecordingRequest request = request_from(arguments);
  std::optional<record::Plan> plan;
  if (const auto path = arguments.text("apply")) plan = read_plan(*path);
  std::optional<AppliedPlan> applied;
  const int64_t repeats = arguments.integer("repeat", 1).value_or(1);
  if (repeats > 1 && request.kept_journal) {
    throw Error("a journal holds one run", "Leave out --keep-journal or --repeat.", kUsageError);
  }
  run::require_program(request.command.front());
  run::Program program;
  store::NewProfile profile(output_path(arguments), arguments.has("force"));
  run::require_gpu();
  run::require_collector();
  if (request.settings.source == record::Source::driver) run::require_driver_queue();

  std::vector<Journal> journals;
  int status = 0;
  try {
    while (std::ssize(journals) < repeats && status == 0 && program.interruptions() == 0) {
      if (plan) request.environment = applied.emplace(*plan).environment();
      record_run(request, journals.emplace_back(request.kept_journal), program, profile.database());
      status = run::shell_status(program.wait_status().value());
    }
    conclude_and_publish(profile);
  } catch (const std::exception& error) {
    if (!program.wait_status()) throw;
    status = run::shell_status(*program.wait_status());
    throw Error(std::string("the program ran, but its profile could not be written: ") + error.what(),
                "Make room, then run: uvmprof recover " + shell_word(journals.back().path()) + " -o FILE",
                status == 0 ? 1 : status);
  }
  report::print_summary(profile.database(), stderr);
  if (applied) print_outcome(*plan, *applied);
  std::fprintf(stderr, "\nProfile: %s\n", printable(shell_word(profile.path())).c_str());
  for (const Journal& journal : journals) journal.remove();
  return status;
}

const Registration registration({
    .name = "run",
    .summary = "Run a program and record its page faults, migrations and launches",
    .usage = "[OPTIONS] [--] PROGRAM [ARGS...]",
    .options =
        {{"output,o", "FILE",
          "The profile to write; PROGRAM.uvmprof.db by default. %h stands for the host, %p for the pid and "
          "%r for "
          "the MPI or Slurm rank."},
         {"force", "", "Replace FILE if it exists."},
         {"source", "auto|driver|cupti",
          "Where faults come from: the driver's event queue, which has every one, or CUPTI, which samples "
          "them. "
          "auto takes the driver where it can."},
         {"detail", "full|faults|crash",
          "faults leaves out migrations, which cost the most. crash keeps only what explains a crash."},
         {"repeat", "N", "Run the program N times into one profile, so that diff and check know the noise."},
         {"apply", "PLAN", "Inject the prefetches and advice of a plan that `uvmprof try` wrote."},
         {"delay", "SECONDS", "Record paging only after this long."},
         {"duration", "SECONDS", "Stop recording paging after this long. The program runs on."},
         {"profiler-api", "", "Record paging only between cudaProfilerStart and cudaProfilerStop."},
         {"max-size", "MIB", "Past about this size, keep totals but no more single events."},
         {"keep-journal", "DIR",
          "Write the journal to this new directory and keep it, for `uvmprof recover`."}},
    .runs_program = true,
    .details =
        "The program keeps its standard input and output. The summary goes to standard error, and uvmprof\n"
        "exits as the program did: with its code, or with 128 plus the signal.",
    .examples = {"uvmprof run ./app input.dat", "uvmprof run -o before.db --repeat 5 ./app",
                 "uvmprof run --detail crash python train.py", "mpirun -n 4 uvmprof run -o out.%r.db ./app"},
    .run = run_command,
});

}  // namespace
}  // namespace uvmprof::cli

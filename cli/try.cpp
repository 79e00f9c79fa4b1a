#include <fmt/format.h>

#include <numeric>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "command.hpp"
#include "profile/file.hpp"
#include "profile/trust.hpp"
#include "run/installation.hpp"
#include "run/notice.hpp"
#include "run/program.hpp"
#include "run/streams.hpp"
#include "store/inputs.hpp"
#include "try_output.hpp"
#include "try_plan.hpp"

namespace uvmprof::cli {
namespace {

constexpr int64_t kDefaultRounds = 5;
constexpr int64_t kMostRounds = 1000;

// Runs the program again and again, unrecorded.
class Timer {
 public:
  Timer(const analysis::Proposal& proposal, const std::vector<std::string>& command, run::Program& program)
      : proposal_(proposal), command_(command), program_(program), injection_(run::injection_environment()) {}

  analysis::RunTimes operator()(std::span<const size_t> fixes) {
    std::vector<size_t> numbers;
    for (const size_t fix : fixes) numbers.push_back(fix + 1);
    const std::string name = fmt::format(
        "run {} ({})", ++runs_, fixes.empty() ? "plain" : fmt::format("fix {}", fmt::join(numbers, ", ")));
    const record::Plan plan = proposal_.plan_with(fixes);
    const AppliedPlan applied(plan);
    run_to_end(applied, name);

    const std::vector<analysis::Mismatch> found = analysis::mismatches(plan, applied.outcome());
    if (const auto fatal = std::ranges::find_if(found, &analysis::Mismatch::is_fatal); fatal != found.end()) {
      throw Error("the program does not match the profile: " + fatal->message,
                  "Give the command that was recorded; if it was rebuilt since, record it again.");
    }
    if ((!found.empty() || applied.left_out_hints()) && !std::exchange(has_warned_, true))
      print_outcome(plan, applied);
    analysis::RunTimes times = analysis::times_of(proposal_, applied.outcome());
    fmt::print(stderr, "uvmprof: {} took {}\n", name, duration_text(times.span_ns));
    return times;
  }

 private:
  void run_to_end(const AppliedPlan& applied, const std::string& name) {
    run::Environment environment = applied.environment();
    environment.insert(injection_.begin(), injection_.end());
    input_.rewind();
    program_.start(command_, environment, STDERR_FILENO);
    program_.wait_to_end();
    const int status = run::shell_status(*program_.wait_status());
    if (program_.interruptions() > 0) throw Error("stopped during " + name, {}, status != 0 ? status : 1);
    if (status != 0) {
      throw Error(fmt::format("the program exited with {} in {}", status, name),
                  "Only a program that succeeds each time can be timed; `uvmprof run` explains a crash.",
                  status);
    }
  }

  const analysis::Proposal& proposal_;
  const std::vector<std::string>& command_;
  run::Program& program_;
  run::Environment injection_;
  run::RepeatableInput input_;
  int runs_ = 0;
  bool has_warned_ = false;
};

// "app.plan" for app.uvmprof.db, with a number if that is taken.
std::string default_plan_path(std::string_view profile, bool may_replace) {
  std::string_view stem = base_name(profile);
  for (const std::string_view suffix : {".db", ".sqlite", ".uvmprof"}) {
    if (stem.ends_with(suffix)) stem.remove_suffix(suffix.size());
  }
  std::string path = fmt::format("{}.plan", stem);
  for (int number = 2; !may_replace && access(path.c_str(), F_OK) == 0; ++number)
    path = fmt::format("{}.{}.plan", stem, number);
  return path;
}

void write_plan(store::OutputFile& file, const record::Plan& plan) {
  const std::string text = record::plan_text(analysis::pruned(plan));
  const FileDescriptor descriptor(open(file.temporary_path().c_str(), O_WRONLY | O_CLOEXEC));
  if (!write_all(descriptor.get(), text.data(), text.size())) {
    throw Error("cannot write " + file.path() + ": " + errno_text(),
                "Make room, or name another file with -o.");
  }
  file.publish();
}

analysis::Proposal proposal_from(const std::string& path) {
  const store::Database database = profile::open_profile(path);
  if (!database.integer(
          "SELECT 1 FROM coverage WHERE event_kind = 'gpu_fault' AND state != 'not_recorded'")) {
    throw Error(path + " has no record of page faults",
                "Record a CUDA program with `uvmprof run`, at the default --detail.");
  }
  // A plan counts calls from the program's start, so it needs a row for each.
  const profile::Trust trust(database);
  for (const profile::Doubt* doubt :
       {trust.find(profile::Effect::window), trust.find("size_cap"), trust.find(profile::Effect::analysis),
        trust.against_counting("launch allocation")}) {
    if (doubt != nullptr && doubt->effect != profile::Effect::unproven)
      throw Error(fmt::format("no plan can be made from {}. {}", path, doubt->sentence()), doubt->remedy);
  }
  if (const profile::Doubt* doubt = trust.against_paging())
    run::notice(doubt->sentence() + " The plan may lack fixes.");
  return analysis::propose(database);
}

int try_command(const Arguments& arguments) {
  const std::string& profile = arguments.operands.front();
  const int64_t rounds =
      std::min(arguments.integer("rounds", analysis::kLeastRounds).value_or(kDefaultRounds), kMostRounds);
  const analysis::Proposal proposal = proposal_from(profile);
  run::require_program(arguments.program.front());
  run::Program program;
  const std::optional<std::string> named = arguments.text("output");
  if (named) store::refuse_input_as_output(*named, arguments.operands);
  store::OutputFile file(named.value_or(default_plan_path(profile, arguments.has("force"))),
                         arguments.has("force"));

  analysis::Trial trial;
  std::vector<size_t> planned(proposal.fixes.size());
  std::iota(planned.begin(), planned.end(), 0);
  if (!planned.empty() && !arguments.has("dry-run")) {
    run::require_gpu();
    run::require_collector();
    const Timer timer(proposal, arguments.program, program);
    fmt::print(stderr, "uvmprof: trying {}, which runs the program {} to {} times\n",
               counted(std::ssize(planned), "fix", "es"), analysis::least_runs(proposal),
               analysis::most_runs(proposal, rounds));
    trial = analysis::run_trial(proposal, rounds, timer);
    planned = trial.kept;
    fmt::print(stderr, "\n");
  }
  TrialReport report{proposal, trial, std::nullopt, shell_command(arguments.program)};
  if (named || !planned.empty()) {
    write_plan(file, proposal.plan_with(planned));
    report.plan_path = file.path();
  }
  (arguments.text("format") == "json" ? print_trial_json : print_trial)(report);
  return 0;
}

const Registration try_registration({
    .name = "try",
    .summary = "Measure the prefetches and advice that a profile suggests, with no change to the program",
    .usage = "FILE [OPTIONS] -- PROGRAM [ARGS...]",
    .options = {{"format", "table|json", "How to print the result."},
                {"output,o", "PLAN",
                 "Where to write the fixes that are kept; FILE's name with .plan by default."},
                {"force", "", "Replace PLAN if it exists."},
                {"rounds", "N", "The most runs of each variant; 5 by default. More can show a smaller gain."},
                {"dry-run", "", "Run nothing: print every fix, and write them all to the plan."}},
    .least_operands = 1,
    .most_operands = 1,
    .runs_program = true,
    .details = "It runs the program several times, with and without the hints injected, so the program must "
               "be safe to\n"
               "repeat. The program's output goes to standard error. `uvmprof run --apply PLAN` records it "
               "with the hints.",
    .examples = {"uvmprof try app.uvmprof.db -- ./app input.dat",
                 "uvmprof try app.uvmprof.db --format json -o app.plan -- ./app"},
    .run = try_command,
});

}  // namespace
}  // namespace uvmprof::cli

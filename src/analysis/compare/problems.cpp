#include <set>

#include "analysis/compare/check.hpp"
#include "profile/measures.hpp"

namespace uvmprof::analysis::compare {
namespace {

constexpr size_t kMostFailures = 20;

// A process's own ending is left out where the command's shows a failure too.
std::set<std::string> failures(const store::Database& profile) {
  struct Ending {
    std::optional<int64_t> pid, signal;  // no pid for the command
    int64_t exit_code = 0;
    UVMPROF_COLUMNS(pid, signal, exit_code)
  };
  constexpr const char* kBadEndings = R"(
      WITH failed AS (SELECT * FROM runs WHERE exit_code != 0 OR signal NOT NULL)
      SELECT NULL AS pid, signal, exit_code FROM failed UNION
      SELECT pid, signal, exit_code FROM processes
      WHERE (exit_code != 0 OR signal NOT NULL) AND run_id NOT IN (SELECT id FROM failed))";
  constexpr const char* kBadAccesses = R"(
      SELECT * FROM processes WHERE id IN (
        SELECT process_id FROM fatal_faults UNION SELECT process_id FROM crashes WHERE verdict != 'out_of_memory'))";
  std::set<std::string> sentences;
  for (const Ending& row : store::rows<Ending>(profile, kBadEndings)) {
    const std::string who = row.pid ? fmt::format("Process {}", *row.pid) : "The command";
    sentences.insert(row.signal ? fmt::format("{} was ended by signal {}.", who, *row.signal)
                                : fmt::format("{} exited with code {}.", who, row.exit_code));
  }
  for (const Ending& row : store::rows<Ending>(profile, kBadAccesses))
    sentences.insert(fmt::format("Process {} had a bad memory access; `uvmprof explain` has the cause.",
                                 row.pid.value_or(0)));
  return sentences;
}

}  // namespace

CheckResult check_profile(const store::Database& profile, const profile::Trust& trust) {
  CheckResult result;
  for (const std::string& failure : failures(profile)) {
    if (result.problems.size() < kMostFailures) result.add_problem(CheckOutcome::program_failed, failure);
  }
  if (const int64_t runs = profile::count_empty_runs(profile); runs > 0) {
    result.add_problem(CheckOutcome::unusable,
                       fmt::format("The profile is empty: {} had no managed allocation, fault or migration.",
                                   runs == 1 ? "a run" : counted(runs, "run")));
  }
  if (!profile.integer("SELECT 1 FROM runs"))
    result.add_problem(CheckOutcome::unusable, "The profile is empty: it has no run.");
  for (const profile::Doubt& doubt : trust.grouped()) {
    if (doubt.effect > profile::Effect::lost) break;
    const bool crashed = doubt.effect == profile::Effect::crash;
    result.add_problem(crashed ? CheckOutcome::program_failed : CheckOutcome::unusable, doubt.with_remedy());
  }
  return result;
}

}  // namespace uvmprof::analysis::compare

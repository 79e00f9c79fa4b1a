#include "try_plan.hpp"

#include <fmt/core.h>

#include "analysis/plan/trial.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"

namespace uvmprof::cli {
namespace {

constexpr size_t kMostMismatches = 5;

std::string path_of(const FileDescriptor& file) {
  return fmt::format("/proc/{}/fd/{}", getpid(), file.get());
}

}  // namespace

record::Plan read_plan(const std::string& path) {
  constexpr const char* kNextStep = "`uvmprof try` writes a plan, and docs/try.md describes its lines.";
  const std::string text = read_text_file(path, record::kMostPlanBytes);
  try {
    return record::parse_plan(text);
  } catch (const std::invalid_argument& error) {
    throw Error(path + ", " + error.what(), kNextStep);
  }
}

AppliedPlan::AppliedPlan(const record::Plan& plan)
    : plan_(memfd_create("uvmprof-plan", MFD_CLOEXEC)),
      outcome_(memfd_create("uvmprof-outcome", MFD_CLOEXEC)) {
  const std::string text = record::plan_text(plan);
  if (write_all(plan_.get(), text.data(), text.size()) &&
      ftruncate(outcome_.get(), sizeof(record::PlanOutcome)) == 0) {
    mapping_ = Mapping(outcome_.get(), sizeof(record::PlanOutcome), PROT_READ);
  }
  if (!mapping_)
    throw Error("cannot share the plan with the program: " + errno_text(),
                "Check the limits that ulimit shows.");
}

run::Environment AppliedPlan::environment() const {
  return {{record::kPlanVariable, path_of(plan_)}, {record::kOutcomeVariable, path_of(outcome_)}};
}

std::string AppliedPlan::results_text() const {
  constexpr std::array<const char*, record::kHintResults> kWhy{
      "",
      "as their buffer did not exist",
      "during stream capture",
      "as a stream was busy",
      "as this platform cannot prefetch",
      "as they would not fit in the GPU's free memory",
      "as the driver refused them"};
  std::string text = counted(outcome().results[0], "hint") + " injected";
  for (size_t result = 1; result < kWhy.size(); ++result) {
    if (const int64_t count = outcome().results[result])
      text += fmt::format("; {} left out {}", count_text(count), kWhy[result]);
  }
  return text;
}

bool AppliedPlan::left_out_hints() const {
  return std::ranges::any_of(std::span(outcome().results).subspan(1),
                             [](const auto& count) { return count > 0; });
}

void print_outcome(const record::Plan& plan, const AppliedPlan& applied) {
  fmt::print(stderr, "\nPlan: {}\n", applied.results_text());
  const std::vector<analysis::Mismatch> found = analysis::mismatches(plan, applied.outcome());
  if (found.empty()) return;
  fmt::print(stderr,
             "The program does not match the plan. If it or its input has changed, record it and run "
             "`uvmprof try` again.\n");
  for (const analysis::Mismatch& mismatch : std::span(found).first(std::min(found.size(), kMostMismatches))) {
    fmt::print(stderr, "  {}\n", printable(mismatch.message));
  }
  if (found.size() > kMostMismatches) fmt::print(stderr, "  and {} more\n", found.size() - kMostMismatches);
}

}  // namespace uvmprof::cli

#include "try_output.hpp"

#include <fmt/format.h>

#include "base/readable.hpp"
#include "base/text.hpp"
#include "report/escape.hpp"
#include "report/table.hpp"
#include "wording/phrases.hpp"

namespace uvmprof::cli {
namespace {

using analysis::Gain;
using report::json_string;
using report::Style;
using report::Unit;

constexpr size_t kMostCodeLines = 40;

bool is_kept(const analysis::Trial& trial, size_t fix) { return std::ranges::count(trial.kept, fix) > 0; }

const char* verdict_on(const analysis::Trial& trial, size_t fix) {
  if (trial.runs == 0) return "untried";
  if (is_kept(trial, fix)) return "kept";
  if (trial.gains[fix].high_ns < 0) return "slower";
  return std::ranges::count(trial.combined, fix) > 0 ? "slower_overall" : "no_clear_gain";
}

std::string spread_text(const Gain& gain) {
  return duration_text(gain.low_ns) + " to " + duration_text(gain.high_ns);
}

void print_gains(const report::Terminal& terminal, const TrialReport& report) {
  report::TableWriter table(terminal, report::Format::table,
                            {{"fix", Unit::count},
                             {"what", Unit::label},
                             {"plain", Unit::duration},
                             {"hinted", Unit::duration},
                             {"saves", Unit::duration},
                             {"90% interval", Unit::label},
                             {"verdict", Unit::label}});
  for (size_t fix = 0; fix < report.proposal.fixes.size(); ++fix) {
    const Gain& gain = report.trial.gains[fix];
    std::string verdict = verdict_on(report.trial, fix);
    std::ranges::replace(verdict, '_', ' ');
    table.add({static_cast<int64_t>(fix + 1), report.proposal.fixes[fix].summary, gain.plain_ns,
               gain.hinted_ns, gain.saved_ns, spread_text(gain),
               is_kept(report.trial, fix) ? verdict : "dropped: " + verdict});
  }
  table.finish();
  terminal.paragraph("Each fix is timed over the part of the run that it acts in.", Style::dim);
  terminal.line();
}

void print_speedup(const report::Terminal& terminal, const analysis::Trial& trial) {
  if (!trial.whole) return terminal.paragraph("Speedup 1x: no fix clearly helped.", Style::bold);
  const Gain& whole = *trial.whole;
  const std::string times =
      fmt::format("from the first managed allocation to the last CUDA call, {} became {} (saves {})",
                  duration_text(whole.plain_ns), duration_text(whole.hinted_ns), spread_text(whole));
  if (trial.kept.empty())
    return terminal.paragraph("Speedup 1x: no fix is kept, because " + times + ".", Style::bold);
  terminal.paragraph(fmt::format("Speedup {:.2f}x{}: {}.", trial.speedup(),
                                 whole.low_ns > 0 ? "" : ", within the noise of the whole run", times),
                     Style::bold);
}

void print_edits(const report::Terminal& terminal, const analysis::ProposedFix& fix, size_t number) {
  terminal.line();
  terminal.paragraph(fmt::format("Fix {}: {}", number, fix.summary), Style::bold);
  for (const analysis::Edit& edit : fix.edits) {
    terminal.line("  " + capitalized(edit.place) +
                  (edit.source_text.empty() ? "" : ", `" + edit.source_text + "`") + ", add:");
    std::string_view rest = edit.code;
    for (size_t shown = 0; !rest.empty() && shown < kMostCodeLines; ++shown) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      terminal.line("    " + std::string(line), Style::code);
      rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    }
    if (!rest.empty()) terminal.line("    ... and more, which --format json has.", Style::dim);
  }
}

std::string gain_json(const Gain& gain) {
  return fmt::format(
      R"({{"plain_ns": {}, "hinted_ns": {}, "saved_ns": {}, "saved_low_ns": {}, "saved_high_ns": {}}})",
      gain.plain_ns, gain.hinted_ns, gain.saved_ns, gain.low_ns, gain.high_ns);
}

std::string edit_json(const analysis::Edit& edit) {
  return fmt::format(R"({{"file": {}, "line": {}, "position": "{}", "place": {}, "code": {}}})",
                     edit.line != 0 ? json_string(edit.file) : "null",
                     edit.line != 0 ? std::to_string(edit.line) : "null",
                     edit.goes_before ? "before" : "after", json_string(edit.place), json_string(edit.code));
}

}  // namespace

void print_trial(const TrialReport& report) {
  const report::Terminal terminal(stdout);
  const analysis::Trial& trial = report.trial;
  if (report.proposal.fixes.empty()) {
    terminal.paragraph("Speedup 1x: the profile shows no fault that a prefetch or advice could prevent.",
                       Style::bold);
  } else if (trial.runs > 0) {
    print_gains(terminal, report);
    print_speedup(terminal, trial);
  }
  for (size_t fix = 0; fix < report.proposal.fixes.size(); ++fix) {
    if (trial.runs == 0 || is_kept(trial, fix)) print_edits(terminal, report.proposal.fixes[fix], fix + 1);
  }
  if (!report.plan_path) return;
  terminal.line();
  terminal.line("Plan: " + shell_word(*report.plan_path));
  terminal.line(fmt::format("To see the faults go: uvmprof run --apply {} -- {}",
                            shell_word(*report.plan_path), report.command),
                Style::dim);
}

void print_trial_json(const TrialReport& report) {
  const analysis::Trial& trial = report.trial;
  std::vector<std::string> fixes;
  for (size_t index = 0; index < report.proposal.fixes.size(); ++index) {
    const analysis::ProposedFix& fix = report.proposal.fixes[index];
    std::vector<std::string> edits;
    std::ranges::transform(fix.edits, std::back_inserter(edits), edit_json);
    fixes.push_back(
        fmt::format("\n  "
                    R"({{"fix": {}, "summary": {}, "kept": {}, "verdict": "{}", "gain": {}, "edits": [{}]}})",
                    index + 1, json_string(fix.summary), is_kept(trial, index), verdict_on(trial, index),
                    trial.runs > 0 ? gain_json(trial.gains[index]) : "null", fmt::join(edits, ", ")));
  }
  fmt::print(R"({{"speedup": {}, "runs": {}, "plain_ns": {}, "gain": {}, "plan": {}, "fixes": [{}]}})"
             "\n",
             trial.speedup(), trial.runs, trial.runs > 0 ? std::to_string(trial.plain_ns) : "null",
             trial.whole ? gain_json(*trial.whole) : "null",
             report.plan_path ? json_string(*report.plan_path) : "null", fmt::join(fixes, ","));
}

}  // namespace uvmprof::cli

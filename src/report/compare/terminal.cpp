#include <fmt/core.h>

#include <algorithm>

#include "report/compare/comparison.hpp"
#include "report/compare/layout.hpp"
#include "report/table.hpp"

namespace uvmprof::report {
namespace {

void print_table(const LaidOutTable& table, const Terminal& terminal) {
  terminal.line();
  terminal.line(table.title, Style::bold);
  if (!table.rows.empty()) {
    TableWriter writer(terminal, Format::table, table.columns);
    for (const std::vector<LaidOutCell>& cells : table.rows) {
      Row row;
      for (const LaidOutCell& cell : cells) row.emplace_back(cell.text);
      writer.add(row);
    }
    writer.finish();
  }
  if (!table.footnote.empty()) terminal.paragraph(table.footnote, Style::dim);
}

void print_notes(const std::vector<std::string>& notes, std::string_view lead, Style style,
                 const Terminal& terminal) {
  for (const std::string& note : notes) terminal.paragraph(note, Style::plain, lead, style);
}

}  // namespace

void print_comparison(const Comparison& comparison, size_t top, const Terminal& terminal) {
  for (size_t profile = 0; profile < comparison.profiles.size(); ++profile) {
    terminal.write(profile_letter(profile) + "  ", Style::bold);
    terminal.line(profile_text(comparison.profiles[profile]));
  }
  print_table(platform_table(comparison), terminal);
  if (!comparison.warnings.empty() || !comparison.left_out.empty()) terminal.line();
  print_notes(comparison.warnings, "Warning: ", Style::warning, terminal);
  print_notes(comparison.left_out, "Left out: ", Style::warning, terminal);
  for (const LaidOutTable& table : figure_tables(comparison, top)) print_table(table, terminal);
  terminal.line();
  terminal.paragraph(comparison.noise_note, Style::dim);
  for (const std::string& conclusion : conclusions(comparison)) terminal.paragraph(conclusion, Style::bold);
}

void print_check(const CheckResult& result, const Terminal& terminal) {
  print_notes(result.problems, "Problem: ", Style::bad, terminal);
  print_notes(result.warnings, "Warning: ", Style::warning, terminal);
  constexpr std::array kMarks{"ok       ", "UNPROVED ", "FAILED   ", "UNKNOWN  ", "UNKNOWN  "};
  for (const RuleResult& rule : result.rules) {
    terminal.write(kMarks[static_cast<size_t>(rule.outcome)],
                   rule.outcome == CheckOutcome::pass ? Style::good : Style::bad);
    terminal.line(rule.rule);
    print_notes(rule.details, "           ", Style::plain, terminal);
  }
  const auto failed = std::ranges::count(result.rules, CheckOutcome::regression, &RuleResult::outcome);
  const std::string rules = counted(static_cast<int64_t>(result.rules.size()), "rule");
  switch (result.outcome) {
    case CheckOutcome::pass: return terminal.line(fmt::format("Passed {}.", rules), Style::good);
    case CheckOutcome::undecided:
      return terminal.line("Not passed: no rule failed, but the profile cannot prove them all.", Style::bad);
    case CheckOutcome::regression:
      return terminal.line(fmt::format("Regression: {} of {} failed.", failed, rules), Style::bad);
    case CheckOutcome::unusable:
      return terminal.line("Not passed: the profile cannot answer this check.", Style::bad);
    case CheckOutcome::program_failed: return terminal.line("Not passed: the program failed.", Style::bad);
  }
}

}  // namespace uvmprof::report

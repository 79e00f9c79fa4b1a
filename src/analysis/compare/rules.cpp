// A rule is read from both ends, so the pattern in its middle may hold blanks and needs no quotes.
#include "analysis/compare/rules.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/compare/metrics.hpp"
#include "analysis/compare/plain_text.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/words.hpp"

namespace uvmprof::analysis::compare {
namespace {

constexpr size_t kLongestRuleBytes = 16384;
constexpr const char* kExamples =
    "Rules look like 'gpu_faults <= 5000', 'migrated_bytes in allocation weights within 10%' and "
    "'no migrations in range step after 2'.";

// Removes the last `keyword`, in either case, and what follows it. Returns what followed.
std::optional<std::string_view> take_suffix(std::string_view& text, std::string_view keyword) {
  const auto found =
      std::find_end(text.begin(), text.end(), keyword.begin(), keyword.end(),
                    [](unsigned char letter, char wanted) { return std::tolower(letter) == wanted; });
  if (found == text.end()) return std::nullopt;
  const std::string_view suffix(found + keyword.size(), text.end());
  text = trimmed({text.begin(), found});
  return trimmed(suffix);
}

// A rule pasted from a web page may hold no-break spaces.
std::string single_spaced(std::string_view text) {
  std::string spaced = replaced(replaced(text, "\xc2\xa0", " "), "\t", " ");
  const auto both_blank = [](char left, char right) { return left == ' ' && right == ' '; };
  spaced.erase(std::unique(spaced.begin(), spaced.end(), both_blank), spaced.end());
  return std::string(trimmed(spaced));
}

void take_limit(std::string_view& text, Rule& rule, std::string_view& amount) {
  if (std::string_view rest = text; take_word(rest) == "no") {
    if (rest.find("<=") != std::string_view::npos)
      throw Error(fmt::format("the rule '{}' has two limits", text), "Use 'no' or '<='.");
    text = rest;
    amount = "0";
  } else if (const auto budget = take_suffix(text, "<=")) {
    amount = *budget;
  } else if (std::optional<std::string_view> tolerance = take_suffix(text, " within ")) {
    if (std::string_view rest = *tolerance;
        take_suffix(rest, " of baseline") == "" || take_suffix(rest = *tolerance, " of the baseline") == "") {
      tolerance = rest;
    }
    if (tolerance->ends_with('%')) {
      rule.limit = WithinShare{parse_number(tolerance->substr(0, tolerance->size() - 1)) / 100};
    } else if (std::string_view rest = *tolerance; take_word(rest) == "noise" && rest.empty()) {
      rule.limit = WithinNoise{};
    } else {
      throw Error(fmt::format("'{}' is neither a percentage nor 'noise'", *tolerance), kExamples);
    }
  } else {
    throw Error(fmt::format("the rule '{}' has no limit: '<=', 'within' or 'no'", text), kExamples);
  }
}

void parse_scope(std::string_view text, Rule& rule) {
  const std::string whole(text);
  const bool introduced = take_word(text) == "in";
  std::string kind = take_word(text);
  if (kind == "line" || kind == "host-line") kind = "host_line";
  if (kind == "site") kind = "allocation";
  const Scope scope = from_word<Scope>(kind).value_or(Scope::total);
  rule.in_range = kind == "range";
  if (!introduced || (scope == Scope::total && !rule.in_range)) {
    throw Error(
        fmt::format("'{}' does not begin with 'in allocation', 'in kernel', 'in host_line' or 'in range'",
                    whole),
        kExamples);
  }
  if (!kMetrics[rule.metric].applies_to(kind)) {
    throw Error(fmt::format("{} is not counted by {}", kMetrics[rule.metric].name, kind),
                "Choose another metric.");
  }
  if (!rule.in_range) {
    rule.scope = scope;
  } else if (rule.needs_baseline()) {
    throw Error("a range cannot be compared with a baseline", "Give it a budget with '<='.");
  } else if (!text.ends_with('"') && !text.ends_with('\'')) {
    rule.warm_up = parse_amount(take_suffix(text, " after ").value_or("0"), Quantity::count);
  }
  if (text.size() >= 2 && text.front() == text.back() && (text.front() == '"' || text.front() == '\'')) {
    text = text.substr(1, text.size() - 2);
  }
  if (text.empty()) throw Error(fmt::format("'{}' names nothing", whole), "Add a name, or * for each one.");
  rule.pattern = text;
}

}  // namespace

Rule parse_rule(std::string_view text) {
  if (text.size() > kLongestRuleBytes)
    throw Error("a rule is over " + bytes_text(kLongestRuleBytes), kExamples);
  Rule rule{.text = single_spaced(text)};
  std::string_view rest = rule.text;
  std::string_view amount;
  take_limit(rest, rule, amount);
  rule.metric = parse_metric(take_word(rest));
  if (!rule.needs_baseline()) rule.limit = Budget{parse_amount(amount, kMetrics[rule.metric].quantity)};
  if (!rest.empty()) parse_scope(rest, rule);
  return rule;
}

std::vector<Rule> parse_rules(std::string_view text, std::string_view file) {
  std::vector<Rule> rules;
  for_each_line(text, file,
                [&](std::string_view line) { rules.push_back(parse_rule(without_comment(line))); });
  if (rules.empty()) throw Error(fmt::format("{} has no rules", file), kExamples);
  return rules;
}

}  // namespace uvmprof::analysis::compare

#include <fmt/format.h>

#include "base/words.hpp"
#include "report/compare/comparison.hpp"
#include "report/escape.hpp"

namespace uvmprof::report {
namespace {

std::string text_or_null(const std::string& text) { return text.empty() ? "null" : json_string(text); }

std::string value_json(const std::optional<ComparedValue>& value) {
  if (!value) return "null";
  return fmt::format(R"({{"median":{},"low":{},"high":{},"change":"{}"}})", value->spread.median,
                     value->spread.low, value->spread.high, word(value->change));
}

std::string metric_json(const ComparedMetric& metric) {
  return fmt::format(R"("{}":[{}])", metric.name, joined(metric.values, value_json));
}

std::string row_json(const ComparedRow& row) {
  const auto line = [](std::optional<int64_t> number) { return number ? std::to_string(*number) : "null"; };
  return fmt::format(R"({{"subject":"{}","label":{},"name":{},"file":{},"lines":[{}],"metrics":{{{}}}}})",
                     word(row.subject), json_string(row.label), text_or_null(row.name),
                     text_or_null(row.file), joined(row.lines, line), joined(row.metrics, metric_json));
}

std::string profile_json(const ComparedProfile& profile) {
  return fmt::format(R"({{"path":{},"runs":{}}})", json_string(profile.path), profile.runs);
}

std::string fact_json(const ComparedFact& fact) {
  return fmt::format(R"({{"name":{},"differs":{},"values":[{}]}})", json_string(fact.name), fact.differs,
                     joined(fact.values, text_or_null));
}

const char* outcome_word(CheckOutcome outcome) {
  return std::array{"pass", "undecided", "regression", "unusable",
                    "program_failed"}[static_cast<size_t>(outcome)];
}

std::string rule_json(const RuleResult& rule) {
  return fmt::format(R"({{"rule":{},"outcome":"{}","details":[{}]}})", json_string(rule.rule),
                     outcome_word(rule.outcome), joined(rule.details, json_string));
}

}  // namespace

void write_comparison_json(const Comparison& comparison, std::FILE* stream) {
  fmt::print(stream,
             "{{\"profiles\":[{}],\n\"platform\":[{}],\n\"warnings\":[{}],\n\"left_out\":[{}],\n\"noise\":{},"
             "\n\"rows\":[\n{}]}}\n",
             joined(comparison.profiles, profile_json), joined(comparison.platform, fact_json),
             joined(comparison.warnings, json_string), joined(comparison.left_out, json_string),
             json_string(comparison.noise_note), joined(comparison.rows, row_json, ",\n"));
}

void write_check_json(const CheckResult& result, std::FILE* stream) {
  fmt::print(stream, "{{\"outcome\":\"{}\",\n\"problems\":[{}],\n\"warnings\":[{}],\n\"rules\":[\n{}]}}\n",
             outcome_word(result.outcome), joined(result.problems, json_string),
             joined(result.warnings, json_string), joined(result.rules, rule_json, ",\n"));
}

}  // namespace uvmprof::report

#include "analysis/compare/figures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "analysis/files.hpp"
#include "base/text.hpp"

namespace uvmprof::analysis::compare {
namespace {

// As a baseline file would give it back.
std::string tidy(std::string_view text) { return printable(trimmed(text)); }

std::string measures_query() {
  std::string sums;
  for (const Metric& metric : kMetrics)
    sums += fmt::format(", iif(count({0}) = count(*), sum({0}), NULL)", metric.name);
  return fmt::format(R"(
      SELECT number, name, file, line, function, source_text, size_mib {}
      FROM _measures JOIN repeats USING (process_id) WHERE subject = ?1 AND whole
      GROUP BY name, file, line, function, source_text, size_mib, number)",
                     sums);
}

// One entry's values in each run. A run without its row leaves zeros.
struct Samples {
  Identity identity;
  std::array<std::vector<int64_t>, kMetrics.size()> values;
  std::array<bool, kMetrics.size()> unrecorded{};
};

void read_entries(store::Statement& row, Subject subject, Figures& figures) {
  constexpr int kFirstMetric = 7;
  // The folder is left out of the key, so that runs built in different places are still repeats.
  std::map<std::tuple<std::string, int64_t, std::string, std::string, std::string, int64_t>, Samples> entries;
  for (row.bind(std::string_view(word(subject))); row.step();) {
    Identity identity{.name = tidy(row.text(1)),
                      .file = tidy(base_name(row.text(2))),
                      .function = tidy(row.text(4)),
                      .source = tidy(row.text(5)),
                      .line = row.integer(3),
                      .size_mib = row.integer(6)};
    Samples& samples = entries[{identity.file, identity.line, identity.name, identity.function,
                                identity.source, identity.size_mib}];
    samples.identity = std::move(identity);
    for (size_t metric = 0; metric < kMetrics.size(); ++metric) {
      const int column = kFirstMetric + static_cast<int>(metric);
      samples.values[metric].resize(figures.runs);
      samples.values[metric].at(row.integer(0)) +=
          std::clamp<int64_t>(row.integer(column), 0, kLargestAmount);
      samples.unrecorded[metric] |= row.is_null(column);
    }
  }
  for (auto& [key, samples] : entries) {
    Entry& entry = subject == Subject::total ? figures.entries.front() : figures.entries.emplace_back();
    entry.subject = subject;
    entry.identity = std::move(samples.identity);
    for (size_t metric = 0; metric < kMetrics.size(); ++metric) {
      if (samples.unrecorded[metric] || !kMetrics[metric].applies_to(subject)) continue;

      entry.values[metric] = spread_of(std::move(samples.values[metric]));
    }
  }
}

}  // namespace

std::string Entry::label() const {
  if (subject == Subject::total) return "total";
  if (identity.is_unattributed()) return "(unattributed)";
  if (subject == Subject::kernel) return short_name(identity.name);
  std::string place = identity.line > 0 ? fmt::format("{}:{}", identity.file, identity.line) : identity.file;
  std::string what = identity.name;
  if (what.empty()) what = short_name(identity.function);
  if (identity.size_mib > 0)
    what = fmt::format("{}{}up to {} MiB", what, what.empty() ? "" : ", ", identity.size_mib);
  return what.empty() ? place : place.empty() ? what : fmt::format("{} ({})", what, place);
}

std::string_view Figures::fact(std::string_view name) const {
  const auto found = facts.find(name);
  return found == facts.end() ? std::string_view() : found->second;
}

Spread spread_of(std::vector<int64_t> values) {
  std::ranges::sort(values);
  const size_t count = values.size();
  return {std::midpoint(values[(count - 1) / 2], values[count / 2]), values.front(), values.back()};
}

OpenAmounts::OpenAmounts(const store::Database& profile, Subject subject, size_t metric) {
  // The totals tell at once whether the groups, which can be millions, are worth reading.
  constexpr const char* kAnyOpen = R"(
      SELECT 1 FROM _totals WHERE grouping = ?1 AND attribution NOT IN ('linked', 'none')
      UNION ALL SELECT 1 FROM _launch_shapes WHERE ?1 = 'kernel' AND kind = 'kernel' AND name_id IS NULL)";
  const std::string_view grouping = subject == Subject::allocation ? "site" : word(subject);
  if (subject == Subject::total || !profile.integer(kAnyOpen, grouping)) return;
  for (auto row = profile.query(analysis_file("compare/open_amounts.sql"), std::string_view(word(subject)),
                                kMetrics[metric].name);
       row.step();) {
    int64_t& most = row.integer(0) != 0
                        ? anyones_
                        : amounts_[{tidy(row.text(1)), tidy(base_name(row.text(2))), row.integer(3)}];
    most = std::clamp(row.integer(4), most, kLargestAmount);
  }
}

int64_t OpenAmounts::of(const Identity& identity) const {
  const auto own = amounts_.find({identity.name, identity.file, identity.line});
  return anyones_ + (own == amounts_.end() ? 0 : own->second);
}

Figures read_figures(store::Database& profile, std::string label) {
  Figures figures{.label = std::move(label), .trust = store::Trust(profile)};
  profile.execute(analysis_file("compare/repeats.sql"));
  figures.runs = profile.integer("SELECT max(number) + 1 FROM repeats WHERE whole").value_or(1);
  for (auto fact = profile.query(analysis_file("compare/facts.sql")); fact.step();) {
    std::string& values = figures.facts[fact.text(0)];
    values += (values.empty() ? "" : ", ") + tidy(fact.text(1));
  }
  store::Statement row = profile.prepare(measures_query());
  for (const Subject subject : kSubjects) read_entries(row, subject, figures);
  return figures;
}

}  // namespace uvmprof::analysis::compare

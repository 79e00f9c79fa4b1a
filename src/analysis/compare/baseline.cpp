#include "analysis/compare/baseline.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "analysis/compare/plain_text.hpp"
#include "base/error.hpp"
#include "base/handles.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "profile/file.hpp"

namespace uvmprof::analysis::compare {
namespace {

constexpr int64_t kBaselineVersion = 1;
constexpr size_t kMostEntries = 200'000;
constexpr std::string_view kVersionKey = "uvmprof_baseline";
constexpr const char* kHowToWriteOne = "Write one with `uvmprof check FILE --write-baseline OUT`.";

constexpr std::pair<std::string_view, std::string Identity::*> kTexts[] = {{"name", &Identity::name},
                                                                           {"file", &Identity::file},
                                                                           {"function", &Identity::function},
                                                                           {"source", &Identity::source}};
constexpr std::pair<std::string_view, int64_t Identity::*> kNumbers[] = {{"line", &Identity::line},
                                                                         {"size_mib", &Identity::size_mib}};

// Exact, in the largest unit that keeps it whole.
std::string exact_text(int64_t amount, Quantity quantity) {
  if (amount == 0 || quantity == Quantity::count) return std::to_string(amount);
  if (quantity == Quantity::duration) return fmt::format("{} ns", amount);
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB"};
  size_t unit = 0;
  for (; amount % 1024 == 0 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
  return fmt::format("{} {}", amount, kUnits[unit]);
}

std::string entry_text(const Entry& entry) {
  std::string text = fmt::format("\n[{}]\n", word(entry.scope));
  for (const auto& [key, member] : kTexts) {
    if (!(entry.identity.*member).empty()) text += fmt::format("{} = {}\n", key, entry.identity.*member);
  }
  for (const auto& [key, member] : kNumbers) {
    if (entry.identity.*member > 0) text += fmt::format("{} = {}\n", key, entry.identity.*member);
  }
  for (size_t metric = 0; metric < kMetrics.size(); ++metric) {
    const std::optional<Spread>& value = entry.values[metric];
    if (!value || (entry.scope != Scope::total && value->high == 0)) continue;
    const auto exact = [&](int64_t amount) { return exact_text(amount, kMetrics[metric].quantity); };
    text += fmt::format("{} = {}", kMetrics[metric].name, exact(value->median));
    text += value->low == value->high ? "\n"
                                      : fmt::format(" ({} to {})\n", exact(value->low), exact(value->high));
  }
  return text;
}

// "120" or "120 (100 to 130)"
Spread parse_spread(std::string_view text, Quantity quantity) {
  const size_t open = text.find('(');
  const int64_t median = parse_amount(text.substr(0, open), quantity);
  if (open == std::string_view::npos) return {median, median, median};
  const size_t to = text.find("to", open);
  if (to != std::string_view::npos && text.ends_with(')')) {
    const Spread spread{median, parse_amount(text.substr(open + 1, to - open - 1), quantity),
                        parse_amount(text.substr(to + 2, text.size() - to - 3), quantity)};
    if (spread.low <= median && median <= spread.high) return spread;
  }
  throw Error(fmt::format("'{}' is not a median with its range", text),
              "Write it like 120 (100 to 130), or just 120.");
}

// A baseline keeps, as facts, the doubts that bear on its figures.
struct DoubtFact {
  std::string_view fact;
  profile::Effect effect;
  const char* kind;
  const char* description;
};

constexpr DoubtFact kDoubtFacts[] = {
    {"lossy", profile::Effect::lost, "lost_events", "events were lost"},
    {"unproven", profile::Effect::unproven, "unproven_events", "events may be missing"},
    {"windowed", profile::Effect::window, "window", "it was recorded for only part of its run"},
    {"size_capped", profile::Effect::rows, "size_cap", "it passed its size cap"}};

std::string doubts_text(const profile::Trust& trust) {
  std::string text;
  for (const DoubtFact& known : kDoubtFacts) {
    std::vector<std::string_view> event_kinds;
    for (const profile::Doubt& doubt : trust.doubts()) {
      if (known.effect == profile::Effect::rows ? doubt.kind == known.kind : doubt.effect == known.effect)
        event_kinds.push_back(doubt.event_kind.empty() ? std::string_view("yes") : doubt.event_kind);
    }
    if (!event_kinds.empty()) text += fmt::format("{} = {}\n", known.fact, fmt::join(event_kinds, ", "));
  }
  return text;
}

// "yes", or kinds of event.
void add_doubts(const DoubtFact& known, std::string_view value, profile::Trust& trust) {
  constexpr size_t kMostDoubts = 100;
  while (!value.empty() && trust.doubts().size() < kMostDoubts) {
    const std::string_view item = value.substr(0, value.find(','));
    value.remove_prefix(std::min(value.size(), item.size() + 1));
    trust.add({.kind = known.kind,
               .effect = known.effect,
               .event_kind = trimmed(item) == "yes" ? "" : printable(trimmed(item)),
               .description = known.description,
               .remedy = "Record the baseline again."});
  }
}

class BaselineParser {
 public:
  void add_line(std::string_view line) {
    const size_t equals = line.find('=');
    std::string_view before = line.substr(0, equals);
    const std::string key = take_word(before);
    if (!begun_ && key != kVersionKey)
      throw Error("this is neither a profile nor a baseline", kHowToWriteOne);
    if (line.starts_with('[')) return begin_section(without_comment(line));
    if (equals == std::string_view::npos || !before.empty()) {
      throw Error(fmt::format("'{}' is not 'name = value'", line), "Begin a comment with #.");
    }
    if (!keys_.insert(key).second) throw Error(fmt::format("{} is given twice", key), "Remove one.");
    const std::string_view value = trimmed(line.substr(equals + 1));
    entry_ ? set_figure(key, value) : set_fact(key, without_comment(value));
  }

  Figures finish(std::string_view file) {
    if (!has_total_) throw Error(fmt::format("{} has no [total] section", file), kHowToWriteOne);
    figures_.label = file;
    return std::move(figures_);
  }

 private:
  void begin_section(std::string_view line) {
    std::string_view inside = line.substr(1, line.size() - 2);
    const std::string name = take_word(inside);
    const std::optional<Scope> scope = from_word<Scope>(name);
    if (!scope || !inside.empty() || !line.ends_with(']')) {
      throw Error(fmt::format("{} is not a section", line),
                  "They are [total], [allocation], [kernel] and [host_line].");
    }
    if (figures_.entries.size() > kMostEntries)
      throw Error("there are over " + counted(kMostEntries, "section"));
    if (*scope == Scope::total && std::exchange(has_total_, true))
      throw Error("[total] is given twice", "Remove one.");
    entry_ =
        *scope == Scope::total ? &figures_.entries.front() : &figures_.entries.emplace_back(Entry{*scope});
    keys_.clear();
  }

  void set_fact(const std::string& key, std::string_view value) {
    begun_ = true;
    if (key == kVersionKey) {
      if (parse_amount(value, Quantity::count) <= kBaselineVersion) return;
      throw Error(fmt::format("the baseline has version {}, and this uvmprof reads up to {}", value,
                              kBaselineVersion),
                  "Install a newer uvmprof.");
    }
    if (find_metric(key)) throw Error(key + " is outside any section", "Put it under [total].");
    if (key == "runs") {
      figures_.runs = std::max<int64_t>(1, parse_amount(value, Quantity::count));
    } else if (const auto* doubt = std::ranges::find(kDoubtFacts, key, &DoubtFact::fact);
               doubt != std::end(kDoubtFacts)) {
      add_doubts(*doubt, value, figures_.trust);
    } else {
      figures_.facts[key] = printable(value);
    }
  }

  void set_figure(const std::string& key, std::string_view value) {
    if (entry_->scope != Scope::total) {
      for (const auto& [name, member] : kTexts) {
        if (key == name) return void(entry_->identity.*member = printable(value));
      }
      for (const auto& [name, member] : kNumbers) {
        if (key == name)
          return void(entry_->identity.*member = parse_amount(without_comment(value), Quantity::count));
      }
    }
    const size_t metric = parse_metric(key);
    entry_->values[metric] = parse_spread(without_comment(value), kMetrics[metric].quantity);
  }

  Figures figures_;
  Entry* entry_ = nullptr;  // none before the first section
  std::set<std::string> keys_;
  bool begun_ = false;
  bool has_total_ = false;
};

}  // namespace

std::string baseline_text(const Figures& figures) {
  std::string text = fmt::format(
      "# For `uvmprof check --baseline`. A figure is the median of the runs, then their range.\n"
      "# A metric that [total] lacks was not recorded. One that another section lacks is 0.\n"
      "{} = {}\nruns = {}\n",
      kVersionKey, kBaselineVersion, figures.runs);
  for (const auto& [name, value] : figures.facts) text += fmt::format("{} = {}\n", name, value);
  text += doubts_text(figures.trust);
  for (const Entry& entry : figures.entries) text += entry_text(entry);
  return text;
}

Figures parse_baseline(std::string_view text, std::string_view file) {
  BaselineParser parser;
  for_each_line(text, file, [&](std::string_view line) { parser.add_line(line); });
  return parser.finish(file);
}

bool is_database(const std::string& path) {
  // pread fails on a pipe, which so keeps its bytes.
  std::string start(16, '\0');
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  return file && pread(file.get(), start.data(), start.size(), 0) > 0 && start.starts_with("SQLite format 3");
}

Figures load_figures(const std::string& path) {
  if (!is_database(path)) return parse_baseline(read_text_file(path, kLargestTextFileBytes), path);
  return read_figures(profile::open_profile(path, profile::Reading::totals), path);
}

}  // namespace uvmprof::analysis::compare

// All that diff and check need of a profile. A text baseline holds the same.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/metrics.hpp"
#include "store/trust.hpp"

namespace uvmprof::analysis::compare {

// What an allocation site, kernel or host line is called. It has no address, id or folder.
struct Identity {
  std::string name;
  std::string file;
  std::string function;
  std::string source;  // the line's text
  int64_t line = 0;
  int64_t size_mib = 0;  // of allocations that have neither a name nor a line

  bool operator==(const Identity&) const = default;
  bool is_unattributed() const { return *this == Identity{}; }
};

struct Entry {
  Subject subject;
  Identity identity;
  std::array<std::optional<Spread>, kMetrics.size()> values;  // none where not recorded

  bool operator==(const Entry&) const = default;
  std::string label() const;
};

struct Figures {
  std::string label;  // what messages call it
  int64_t runs = 1;
  std::map<std::string, std::string, std::less<>> facts;  // those of facts.sql that are known
  store::Trust trust;
  std::vector<Entry> entries{Entry{Subject::total}};  // the total comes first

  const Entry& total() const { return entries.front(); }
  std::string_view fact(std::string_view name) const;
};

// The processes of a run are summed. So are runs that are parts of one job, such as ranks recorded one by
// one. Runs of the same program and ranks are repeats, and give each figure its spread.
Figures read_figures(store::Database& profile, std::string label);

// The most that each entry might gain if the events whose owner is not known turned out to be its own.
class OpenAmounts {
 public:
  OpenAmounts() = default;
  // Call read_figures() first.
  OpenAmounts(const store::Database& profile, Subject subject, size_t metric);

  int64_t of(const Identity& identity) const;

 private:
  std::map<std::tuple<std::string, std::string, int64_t>, int64_t> amounts_;  // by name, file and line
  int64_t anyones_ = 0;
};

// The median and extremes of one value for each run.
Spread spread_of(std::vector<int64_t> values);

}  // namespace uvmprof::analysis::compare

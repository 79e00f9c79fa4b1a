// The rules of `check`:
//
//   METRIC [SCOPE] <= AMOUNT       SCOPE: in allocation|kernel|host_line PATTERN
//   no METRIC [SCOPE]                     in range PATTERN [after N]
//   METRIC [SCOPE] within N%|noise
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/comparison.hpp"

namespace uvmprof::analysis::compare {

struct Budget {
  int64_t most;
};

// Of the baseline's figure.
struct WithinShare {
  double share;
};

struct WithinNoise {};

struct Rule {
  std::string text;  // as written, with single blanks
  size_t metric = 0;
  Scope scope = Scope::total;
  bool in_range = false;
  std::string pattern;
  int64_t warm_up = 0;  // how many ranges of that name to pass over
  std::variant<Budget, WithinShare, WithinNoise> limit;

  bool needs_baseline() const { return !std::holds_alternative<Budget>(limit); }
};

Rule parse_rule(std::string_view text);

// One rule on each line. `file` is only for messages.
std::vector<Rule> parse_rules(std::string_view text, std::string_view file);

}  // namespace uvmprof::analysis::compare

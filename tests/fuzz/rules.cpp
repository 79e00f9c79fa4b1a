// The input is a file of rules for `check`.
#include "analysis/compare/rules.hpp"

#include <cstdlib>

#include "base/error.hpp"
#include "fuzz/fuzz.hpp"

using namespace uvmprof;

std::vector<std::string> seeds() {
  return {
      "# budgets\r\ngpu_faults <= 5,000\r\nmigrated_bytes in allocation weights <= 1.5 GiB\r\n",
      "no migrations in range \"time step\"\nno migrations in range step after 2\n",
      "bytes in kernel scale<int, 4>(float*, int) within 12.5% of baseline\npages in site * within noise\n"};
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::vector<analysis::compare::Rule> rules;
  try {
    rules = analysis::compare::parse_rules({reinterpret_cast<const char*>(data), size}, "rules");
  } catch (const Error&) {
    return 0;
  }
  // The text that reports show for a rule must be that same rule.
  for (const analysis::compare::Rule& rule : rules) {
    const analysis::compare::Rule again = analysis::compare::parse_rule(rule.text);
    if (again.text != rule.text || again.metric != rule.metric || again.pattern != rule.pattern) std::abort();
  }
  return 0;
}

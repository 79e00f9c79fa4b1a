// The few sentences that open every summary, in the terminal and on the page.
#pragma once

#include <string>
#include <vector>

#include "report/terminal.hpp"
#include "store/database.hpp"

namespace uvmprof::report {

struct Remark {
  std::string topic;
  std::string text;
  Style style = Style::plain;
};

// The first says whether managed memory was used, and has no topic.
std::vector<Remark> overview(const store::Database& database);

}  // namespace uvmprof::report

// A comparison as tables of text, which the terminal and HTML both show.
#pragma once

#include <string>
#include <vector>

#include "base/comparison.hpp"

namespace uvmprof::report {

struct LaidOutCell {
  std::string text;
  double bar = 0;  // a figure's share of the largest in its row
  Change change = Change::same;
};

struct Heading {
  enum Role { label, figure, change };

  std::string text;
  Role role = label;
};

struct LaidOutTable {
  std::string title;
  std::vector<Heading> headings;
  std::vector<std::vector<LaidOutCell>> rows;
  std::string footnote;
};

// What differs, with the rest in the footnote. It has no rows if nothing does.
LaidOutTable platform_table(const Comparison& comparison);

// One table for each scope that has anything to show.
std::vector<LaidOutTable> figure_tables(const Comparison& comparison, size_t top);

// "before.db, 10 runs"
std::string profile_text(const ComparedProfile& profile);

// One sentence for each profile after the first.
std::vector<std::string> conclusions(const Comparison& comparison);

}  // namespace uvmprof::report

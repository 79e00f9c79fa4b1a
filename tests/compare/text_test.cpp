// Rules, text baselines and the matching of entries, none of which needs a profile.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "analysis/compare/baseline.hpp"
#include "analysis/compare/matching.hpp"
#include "analysis/compare/plain_text.hpp"
#include "analysis/compare/rules.hpp"
#include "base/error.hpp"

namespace uvmprof::analysis::compare {
namespace {

template <typename Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::string replaced(std::string text, std::string_view old_part, std::string_view new_part) {
  for (size_t at = 0; (at = text.find(old_part, at)) != std::string::npos; at += new_part.size()) {
    text.replace(at, old_part.size(), new_part);
  }
  return text;
}

// As Notepad, an old Mac and a hurried person would save it.
std::vector<std::string> saved_forms(const std::string& text) {
  return {"\xef\xbb\xbf" + replaced(text, "\n", "\r\n"), replaced(text, "\n", "\r"),
          "\n\n" + replaced(text, "\n", " \t\n\n  "), text.substr(0, text.size() - 1)};
}

TEST(Amounts, AreReadAsPeopleWriteThem) {
  EXPECT_EQ(parse_amount("12,500", Quantity::count), 12500);
  EXPECT_EQ(parse_amount("1_000_000", Quantity::count), 1'000'000);
  EXPECT_EQ(parse_amount("1.5 GiB", Quantity::bytes), 1'610'612'736);
  EXPECT_EQ(parse_amount("2mb", Quantity::bytes), 2'000'000);
  EXPECT_EQ(parse_amount("1,024.5 KiB", Quantity::bytes), 1'049'088);
  EXPECT_EQ(parse_amount("0.25 ms", Quantity::duration), 250'000);
  EXPECT_EQ(parse_amount("0", Quantity::duration), 0);
}

TEST(Amounts, ThatCouldMeanTwoThingsAreRefused) {
  for (const char* count :
       {"5.000", "1,5", "0,500", "1,0000", "-1", "", "5 MiB", "1e3", "nan", "99999999999999999999"}) {
    EXPECT_THROW(parse_amount(count, Quantity::count), Error) << count;
  }
  EXPECT_THROW(parse_amount("1,5 GiB", Quantity::bytes), Error);
  EXPECT_THROW(parse_amount("9999999 TiB", Quantity::bytes), Error);
  EXPECT_THROW(parse_amount("20", Quantity::duration), Error);
}

TEST(Rules, HaveAMetricAScopeAndALimit) {
  const Rule kernel = parse_rule("GPU_Faults  in kernel scale<int, 4>(float*, int)<=5,000");
  EXPECT_EQ(kernel.metric, metric_index("gpu_faults"));
  EXPECT_EQ(kernel.scope, Scope::kernel);
  EXPECT_EQ(kernel.pattern, "scale<int, 4>(float*, int)");
  EXPECT_EQ(std::get<Budget>(kernel.limit).most, 5000);

  const Rule range = parse_rule("no migration in range time step after 2");
  EXPECT_TRUE(range.in_range);
  EXPECT_EQ(range.pattern, "time step");
  EXPECT_EQ(range.warm_up, 2);
  EXPECT_EQ(std::get<Budget>(range.limit).most, 0);
  EXPECT_EQ(parse_rule("no migrations in range \"clean up after 2\"").pattern, "clean up after 2");

  EXPECT_DOUBLE_EQ(std::get<WithinShare>(parse_rule("bytes within 12.5 % of baseline").limit).share, 0.125);
  EXPECT_TRUE(
      std::holds_alternative<WithinNoise>(parse_rule("pages in allocation * within\u00a0noise").limit));
}

TEST(Rules, ThatAreWrongSayWhy) {
  for (const auto& [rule, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"gpu_faults < 5", "has no limit"},
           {"gpu_flts <= 5", "'gpu_flts' is not a metric"},
           {"gpu_faults <=", "is not a count"},
           {"gpu_faults within 10", "neither a percentage"},
           {"gpu_faults at kernel k <= 5", "does not begin with"},
           {"gpu_faults in kernel <= 5", "names nothing"},
           {"gpu_faults in host_line a.cu:3 <= 5", "not counted by host_line"},
           {"migrations in range step within 5%", "cannot be compared with a baseline"},
           {"no migrations in range step after two", "is not a count"},
           {"no migrations in range step <= 5", "two limits"}}) {
    const std::string error = error_of([text = rule] { parse_rule(text); });
    EXPECT_NE(error.find(cause), std::string::npos) << rule << ": " << error;
  }
  EXPECT_EQ(error_of([] {
              parse_rules("# budgets\r\n\r\nno pages\r\nno page faults\r\n", "ci.rules");
            }).substr(0, 11),
            "ci.rules:4:");
  EXPECT_EQ(error_of([] { parse_rules("# nothing yet\n", "ci.rules"); }), "ci.rules has no rules");
  EXPECT_EQ(error_of([] { parse_rules({"\xff\xfen\0o\0", 6}, "ci.rules"); }), "ci.rules is not UTF-8 text");
}

const std::string kRules = "# budgets\ngpu_faults <= 100  # measured\nno migrations in range step after 1\n";

TEST(Rules, ReadTheSameHoweverTheyWereSaved) {
  for (const std::string& text : saved_forms(kRules)) {
    const std::vector<Rule> rules = parse_rules(text, "rules");
    ASSERT_EQ(rules.size(), 2U);
    EXPECT_EQ(rules[0].text, "gpu_faults <= 100");
    EXPECT_EQ(rules[1].text, "no migrations in range step after 1");
  }
}

Figures sample_figures() {
  Figures figures{.runs = 10, .facts = {{"gpu", "Some GPU"}, {"source", "driver"}}};
  figures.entries[0].values[metric_index("migrated_bytes")] = {3 << 20, 4097, 1 << 30};
  figures.entries[0].values[metric_index("cpu_faults")] = Spread{};
  figures.entries[0].values[metric_index("fault_time")] = {1500, 1500, 1500};
  Entry& site = figures.entries.emplace_back(
      Entry{Scope::allocation,
            {.name = "a = [b]", .file = "a b.py", .source = "x = zeros(n)  # (1 to 2)", .line = 7}});
  site.values[metric_index("migrated_bytes")] = {1024, 1024, 1024};
  return figures;
}

TEST(Baselines, ReadBackWhatWasWrittenHoweverTheyWereSaved) {
  const Figures figures = sample_figures();
  for (const std::string& text : saved_forms(baseline_text(figures))) {
    const Figures read = parse_baseline(text, "baseline");
    EXPECT_EQ(read.runs, figures.runs);
    EXPECT_EQ(read.facts, figures.facts);
    EXPECT_TRUE(read.entries == figures.entries);
  }
}

TEST(Baselines, ThatAreWrongSayWhere) {
  const auto error = [](const std::string& text) { return error_of([&] { parse_baseline(text, "b"); }); };
  const std::string head = "uvmprof_baseline = 1\n";
  EXPECT_EQ(error("gpu_faults <= 5\n"), "b:1: this is neither a profile nor a baseline");
  EXPECT_EQ(error("uvmprof_baseline = 2\n"),
            "b:1: the baseline has version 2, and this uvmprof reads up to 1");
  EXPECT_EQ(error(head), "b has no [total] section");
  EXPECT_EQ(error(head + "pages = 1\n"), "b:2: pages is outside any section");
  EXPECT_EQ(error(head + "[total]\npages = 1\npages = 2\n"), "b:4: pages is given twice");
  EXPECT_EQ(error(head + "[total]\npages = 9 (1 to 3)\n"),
            "b:3: '9 (1 to 3)' is not a median with its range");
  EXPECT_EQ(error(head + "[total]\n<<<<<<< HEAD\n"), "b:3: '<<<<<<< HEAD' is not 'name = value'");
  EXPECT_EQ(error(head + "[tota"), "b:2: [tota is not a section");
}

TEST(Parsers, EndInAValueOrAnErrorWhateverTheText) {
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    const bool rules = round % 2 == 0;
    std::string text = rules ? kRules : baseline_text(sample_figures());
    for (int edit = 0; edit < 3; ++edit) {
      constexpr std::string_view kLetters = "\n #=[]()<%,.\"09\xff";
      text.replace(random() % text.size(), random() % 4, random() % 3, kLetters[random() % kLetters.size()]);
    }
    refused += error_of([&] { rules ? void(parse_rules(text, "f")) : void(parse_baseline(text, "f")); }) !=
               "no error";
  }
  EXPECT_GT(refused, 500);
  EXPECT_LT(refused, 2000);
}

// The line in `after` that each line in `before` is matched with; 0 for none.
std::vector<int64_t> matched_lines(const std::vector<Identity>& before, const std::vector<Identity>& after) {
  Figures first;
  Figures second;
  for (const Identity& identity : before) first.entries.push_back({Scope::host_line, identity});
  for (const Identity& identity : after) second.entries.push_back({Scope::host_line, identity});
  std::vector<int64_t> lines;
  for (const Match& match : match_entries(std::array<const Figures*, 2>{&first, &second})) {
    if (match[0] && match[0]->scope == Scope::host_line)
      lines.push_back(match[1] ? match[1]->identity.line : 0);
  }
  return lines;
}

using Lines = std::vector<int64_t>;

TEST(Matching, KeepsEqualStatementsInOrderWhenOneLandsOnTheOthersLine) {
  EXPECT_EQ(matched_lines({{"", "a.cu", "f", "x[i] = 0;", 10}, {"", "a.cu", "f", "x[i] = 0;", 12}},
                          {{"", "a.cu", "f", "x[i]=0;", 12}, {"", "a.cu", "f", "x[i]=0;", 14}}),
            (Lines{12, 14}));
}

TEST(Matching, FollowsTheNeighboursWhenOneOfTwoEqualStatementsIsGone) {
  EXPECT_EQ(
      matched_lines(
          {{"", "a.cu", "f", "init();", 5}, {"", "a.cu", "f", "x++;", 10}, {"", "a.cu", "f", "x++;", 20}},
          {{"", "a.cu", "f", "init();", 15}, {"", "a.cu", "f", "x++;", 20}}),
      (Lines{15, 20, 0}));
}

TEST(Matching, SurvivesEditsRenamesAndMoves) {
  EXPECT_EQ(matched_lines({{"u", "a.cu", "f", "alloc(&u, n);", 1},
                           {"", "a.cu", "f", "sum += v[i];", 2},
                           {"w", "a.cu", "f", "alloc(&w);", 3}},
                          {{"u", "a.cu", "f", "alloc(&u, m);", 7},
                           {"", "a.cu", "g", "sum += v[i];", 8},
                           {"w", "b.cu", "h", "get(&w);", 9}}),
            (Lines{7, 8, 9}));
}

TEST(Matching, LeavesUnrelatedLinesApart) {
  EXPECT_EQ(matched_lines({{"", "a.cu", "f", "x[i] = 0;", 10}}, {{"", "a.cu", "f", "print(y[0]);", 30}}),
            Lines{0});
}

}  // namespace
}  // namespace uvmprof::analysis::compare

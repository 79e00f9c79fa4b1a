#include <gtest/gtest.h>

#include <random>
#include <set>

#include "analysis/plan/trial.hpp"
#include "support/scenario.hpp"

namespace uvmprof::test {
namespace {

using analysis::Proposal;
using record::parse_plan;

constexpr std::string_view kPlan = R"(uvmprof plan 1

site made kind=allocation calls=2 at=my app+0x1a
site run kind=launch calls=90 at=anywhere

buffer x site=made calls=2 bytes=4096

to_gpu x offset=0 bytes=4096 site=run calls=1,4-9,20-80/10
)";

TEST(PlanFile, ReadsBackAsItWasWritten) { EXPECT_EQ(plan_text(parse_plan(kPlan)), kPlan); }

TEST(PlanFile, IgnoresHowAnEditorSavedIt) {
  std::string saved = "\xef\xbb\xbf# mine\r\n";
  for (const char letter : kPlan) saved += letter == '\n' ? " \t\r\n  " : std::string(1, letter);
  EXPECT_EQ(plan_text(parse_plan(saved)), kPlan);
}

TEST(PlanFile, NamesTheLineThatIsWrong) {
  for (const auto& [line, cause] : std::map<std::string, std::string>{
           {"fetch x", "'fetch' is not site"},
           {"to_gpu y offset=0 bytes=1 site=run calls=1", "'y' is not defined"},
           {"to_gpu x offset=1 bytes=4096 site=run calls=1", "the range ends past"},
           {"to_gpu x offset=0 bytes=-1 site=run calls=1", "'-1' is not a whole number"},
           {"to_gpu x offset=0 bytes=1 site=run calls=5,2", "calls must be in increasing order"},
           {"to_gpu x offset=0 bytes=1 site=run calls=1-9/0", "'0' is not a whole number"},
           {"to_gpu x offset=0 bytes=1 site=made calls=1", "to_gpu needs a launch's site"},
           {"read_mostly x offset=0 bytes=1 site=run calls=1", "read_mostly needs an allocation's site"},
           {"to_gpu x offset=0 bytes=1 site=run calls=1 now", "unexpected 'now'"},
           {"buffer x site=made calls=1 bytes=1", "'x' is defined twice"},
           {"site again kind=launch calls=1 at=anywhere", "another site has that place"},
           {"site s kind=launch calls=1 at=app", "expected at=MODULE"}}) {
    try {
      parse_plan(std::string(kPlan) + line);
      ADD_FAILURE() << line;
    } catch (const std::invalid_argument& error) {
      EXPECT_TRUE(std::string_view(error.what()).starts_with("line 9: " + cause)) << error.what();
    }
  }
}

TEST(PlanFile, CallsHoldExactlyWhatWasAdded) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    record::Calls calls;
    std::set<int64_t> added;
    for (int64_t call = 1 + random() % 3; call < 60; call += 1 + random() % (1 + round % 4)) {
      calls.add(call);
      added.insert(call);
    }
    const record::Calls read =
        parse_plan(std::string(kPlan) + "buffer y site=made calls=" + calls.text() + " bytes=1")
            .buffers[1]
            .calls;
    for (int64_t call = 0; call < 70; ++call)
      ASSERT_EQ(read.contains(call), added.contains(call)) << calls.text();
    ASSERT_EQ(read.count(), std::ssize(added));
  }
}

// The hints of every fix, as the plan file has them.
std::string hints_of(const Proposal& proposal) {
  std::string hints;
  for (size_t fix = 0; fix < proposal.fixes.size(); ++fix) {
    const std::string text = plan_text(proposal.plan_with(std::array{fix}));
    hints += text.substr(text.rfind("\n\n") + 2);
  }
  return hints;
}

TEST(Proposal, PrefetchesOnceWhatManyLaunchesFaultedOnPieceByPiece) {
  Scenario scenario;
  scenario.allocate(1, "grid", buffer(0), 32 * MiB);
  for (int64_t slice = 0; slice < 4; ++slice) {
    const int64_t us = 100 + 100 * slice;
    scenario.launch(Kernel{.start_us = us, .end_us = us + 50, .arguments = {buffer(0)}});
    scenario.upload(us + 10, buffer(0) + (8 + 2 * slice) * MiB, 2 * MiB);
  }
  scenario.synchronize(600);
  const Proposal proposal = analysis::propose(scenario.profile());
  EXPECT_EQ(hints_of(proposal), "to_gpu grid offset=8388608 bytes=8388608 site=s2 calls=1\n");
  const analysis::Edit& edit = proposal.fixes.at(0).edits.at(0);
  EXPECT_EQ(edit.place, "before the launch at app.cu:50");
  EXPECT_EQ(
      edit.code,
      "if (static long uvm_call = 0; ++uvm_call, uvm_call == 1) {\n"
      "  cudaMemPrefetchAsync((char*)grid + 8388608, 8388608, {cudaMemLocationTypeDevice, 0}, 0, stream);\n"
      "  // Here `stream` stands for the kernel's stream.\n}");
}

TEST(Proposal, HintsOnlyTheLaunchesThatFaulted) {
  Scenario scenario;
  scenario.allocate(1, "x", buffer(0), 2 * MiB);
  for (int64_t round = 0; round < 9; ++round) {
    const int64_t us = 1000 + 1000 * round;
    scenario.launch(Kernel{.start_us = us, .end_us = us + 50, .arguments = {buffer(0)}});
    if (round % 3 == 0) scenario.upload(us + 10, buffer(0), 2 * MiB);
    scenario.synchronize(us + 60);
    if (round % 3 == 2) scenario.readback(us + 70, buffer(0), 2 * MiB);
  }
  EXPECT_EQ(hints_of(analysis::propose(scenario.profile())),
            "to_gpu x offset=0 bytes=2097152 site=s2 calls=1-7/3\n"
            "to_host x offset=0 bytes=2097152 site=s2 calls=3-9/3\n");
}

TEST(Proposal, CountsALibraryCallOnceHoweverManyKernelsItLaunches) {
  Scenario scenario;
  scenario.allocate(1, "x", buffer(0), 2 * MiB);
  for (int64_t kernel = 0; kernel < 6; ++kernel) {
    const int64_t us = 100 + 100 * kernel;
    scenario.launch(
        Kernel{.name = kernel % 2 == 0 ? "partition" : "multiply", .start_us = us, .end_us = us + 50});
    if (kernel == 3) scenario.upload(us + 10, buffer(0), 2 * MiB);
  }
  const Proposal proposal = analysis::propose(scenario.profile());
  EXPECT_EQ(hints_of(proposal), "to_gpu x offset=0 bytes=2097152 site=s2 calls=4\n");
  EXPECT_NE(proposal.fixes.at(0).edits.at(0).code.find("uvm_call == 2)"), std::string::npos);
}

TEST(Proposal, TriesTheAdviceThatTheFindingGives) {
  Scenario scenario;
  scenario.allocate(1, "x", buffer(0), 64 * MiB);
  for (int64_t round = 0; round < 100; ++round) {
    const int64_t us = 1000 + 200 * round;
    scenario.launch(Kernel{.start_us = us, .end_us = us + 90, .arguments = {buffer(0)}});
    scenario.synchronize(us + 100);
    for (const int side : {0, 1}) {
      scenario.upload(us + 10 + 30 * side, buffer(0) + side * 63 * MiB, 64 * KiB);
      scenario.readback(us + 110 + 30 * side, buffer(0) + side * 63 * MiB, 64 * KiB);
    }
  }
  const store::Database profile = scenario.profile();
  ASSERT_NE(rows(profile, "SELECT fix FROM findings").find("SetAccessedBy"), std::string::npos);
  const std::string hints = hints_of(analysis::propose(profile));
  EXPECT_TRUE(hints.ends_with("accessed_by x offset=0 bytes=66125824 site=s2 calls=2\n")) << hints;
  EXPECT_EQ(hints.find("keep_on_host"), std::string::npos);
}

// One kernel takes `x`, and the host reads it back after `pause_us`.
std::string download_after(int64_t pause_us, bool waits) {
  Scenario scenario;
  scenario.allocate(1, "x", buffer(0), 2 * MiB);
  scenario.launch(Kernel{.start_us = 100, .end_us = 150, .arguments = {buffer(0)}});
  scenario.upload(110, buffer(0), 2 * MiB);
  if (waits) scenario.synchronize(160);
  scenario.readback(160 + pause_us, buffer(0), 2 * MiB);
  const std::string hints = hints_of(analysis::propose(scenario.profile()));
  const std::string second = hints.substr(hints.find('\n') + 1);
  return second.substr(0, second.find(' '));
}

TEST(Proposal, TakesDataBackOnlyAfterAWaitAndInTheBackgroundIfThereIsTime) {
  EXPECT_EQ(download_after(10, true), "to_host");
  EXPECT_EQ(download_after(50'000, true), "to_host_async");
  EXPECT_EQ(download_after(10, false), "");
  EXPECT_EQ(download_after(5'000'000, true), "");
}

// A program of 100 ms, with noise, in which each fix changes a span of 10 ms by so much.
struct Model {
  std::vector<int64_t> changes_us;
  int64_t hidden_cost_us = 0;  // of the first fix, outside its span
  unsigned seed = 1;

  analysis::Trial trial() const {
    const Proposal proposal{.fixes = std::vector<analysis::ProposedFix>(changes_us.size())};
    std::mt19937 random(seed);
    const analysis::Trial result = analysis::run_trial(proposal, 5, [&](std::span<const size_t> fixes) {
      analysis::RunTimes times{.span_ns = 100'000 + static_cast<int64_t>(random() % 1000)};
      for (size_t fix = 0; fix < changes_us.size(); ++fix) {
        const bool is_on = std::ranges::count(fixes, fix) > 0;
        times.timed_span_ns.push_back(10'000 + static_cast<int64_t>(random() % 100) +
                                      (is_on ? changes_us[fix] : 0));
        times.span_ns += times.timed_span_ns.back() - 10'000 + (is_on && fix == 0 ? hidden_cost_us : 0);
      }
      return times;
    });
    EXPECT_GE(result.runs, analysis::least_runs(proposal));
    EXPECT_LE(result.runs, analysis::most_runs(proposal, 5));
    return result;
  }
};

TEST(Trial, StopsEarlyWhenTheAnswerIsClear) {
  const analysis::Trial trial = Model{{-9000, -5000}}.trial();
  EXPECT_EQ(trial.kept, (std::vector<size_t>{0, 1}));
  EXPECT_EQ(trial.runs, 6);
  EXPECT_NEAR(trial.speedup(), 100.0 / 86, 0.02);
}

TEST(Trial, KeepsOnlyWhatHelpsAndMeasuresThatAgain) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    const analysis::Trial trial = Model{.changes_us = {8000, -600, 0, -9000}, .seed = seed}.trial();
    EXPECT_EQ(trial.kept, (std::vector<size_t>{1, 3}));
    EXPECT_NEAR(trial.speedup(), 100.0 / 90.4, 0.02);
    EXPECT_LT(trial.gains[0].high_ns, 0);
  }
}

TEST(Trial, KeepsNothingIfAFixOnlyMovesItsCostElsewhere) {
  const analysis::Trial trial = Model{.changes_us = {-5000}, .hidden_cost_us = 9000}.trial();
  EXPECT_TRUE(trial.kept.empty());
  EXPECT_EQ(trial.speedup(), 1);
}

TEST(Trial, OnlyTheFixesThatWereTimedTogetherAreSlowerOverall) {
  EXPECT_EQ((Model{.changes_us = {-5000, 0}, .hidden_cost_us = 9000}.trial().combined),
            std::vector<size_t>{0});
}

TEST(Trial, OneStrayRunDoesNotMoveTheEstimate) {
  const analysis::Gain gain = analysis::gain_of({100, 101, 99, 100, 900}, {90, 91, 89, 90, 90});
  EXPECT_EQ(gain.saved_ns, 10);
  EXPECT_GT(gain.low_ns, 0);
}

}  // namespace
}  // namespace uvmprof::test

#include "crash_scenario.hpp"

namespace uvmprof::test {
namespace {

using Flaw = profile::BadArgument::Flaw;

TEST(Warnings, ARejectedLaunchGivesItsGridAndBlock) {
  CrashScenario run;
  const Work work{
      .name = run.text("fill(int*)"), .stack = run.at_line(50), .grid = {8, 2, 1}, .block = {2048, 1, 1}};
  run.add(Execution{.correlation = 900, .stream = 7, .outcome = Outcome::rejected});
  run.add(Launch{100'000, work, 900, 1, 7, Scenario::kMainThread, 0, 1}, std::vector<Argument>{});
  run.fail(101, "cudaLaunchKernel", 1, 50, {}, 900);
  run.end(200);
  EXPECT_EQ(run.verdict(), "");
  EXPECT_TRUE(says(run.shown(),
                   {"rejected_launch", "`fill` never ran", "grid 8x2, block 2048", "at most 1,024 threads"}));
  EXPECT_EQ(run.warning_facts<profile::RejectedLaunch>().broken_limit,
            profile::RejectedLaunch::Limit::block_threads);
}

TEST(Warnings, AFailedPrefetchBlamesTheOrdinalOrThePlatform) {
  const auto shown_for = [](bool demand_paging, uint64_t device) {
    CrashScenario run = with_data({.demand_paging = demand_paging});
    run.fail(100, "cudaMemPrefetchAsync", 101, 60,
             {run.pointer("address", kData), run.number("bytes", MiB), run.number("device", device)});
    return run.shown();
  };
  EXPECT_TRUE(says(shown_for(true, 1), {"no crash", "ordinal is wrong", "sees 1 GPU"}));
  EXPECT_TRUE(says(shown_for(false, 0), {"ordinal is right", "cannot prefetch"}));
}

TEST(Warnings, ACopyPastTheEndAndADoubleFree) {
  CrashScenario run = with_data();
  run.fail(50, "cudaMemset", 1, 35,
           {run.pointer("destination", kData + 4 * MiB - 8), run.number("bytes", 9)});
  run.free(100, kData);
  run.fail(150, "cudaFree", 1, 91, {run.pointer("address", kData)});
  run.end(200, ProcessEnding::exited, 1);
  EXPECT_TRUE(says(run.shown(),
                   {"no crash, 2 warnings", "has 8 bytes from there on, not the 9", "which had been freed"}));
  const profile::BadArgument destination = run.warning_facts<profile::RejectedCall>(0).arguments.at(0);
  EXPECT_EQ(destination.flaw, Flaw::too_short);
  EXPECT_EQ(destination.available, 8);
  EXPECT_EQ(run.warning_facts<profile::RejectedCall>(1).arguments.at(0).flaw, Flaw::dangling);
}

TEST(Warnings, EachFlawOfAnArgumentIsToldApart) {
  const auto flaws = [](const char* api, uint64_t address, uint64_t device = 0, uint64_t pointee = 0) {
    CrashScenario run = with_data({}, MemoryKind::device);
    run.fail(100, api, 101, 60, {run.pointer("address", address, pointee), run.number("device", device)});
    const auto call = run.warning_facts<profile::RejectedCall>();
    std::vector<Flaw> found;
    for (const profile::BadArgument& bad : call.arguments) found.push_back(bad.flaw);
    return found;
  };
  constexpr uint64_t kOnHost = 0x5555'0000'0000;
  EXPECT_EQ(flaws("cudaFree", kData + 8), std::vector{Flaw::not_at_start});
  EXPECT_EQ(flaws("cudaMemAdvise", kData), std::vector{Flaw::not_managed});
  EXPECT_EQ(flaws("cudaMemAdvise", 0), std::vector{Flaw::null});
  EXPECT_EQ(flaws("cudaMemAdvise", kOnHost), std::vector{Flaw::unallocated});
  EXPECT_EQ(flaws("cudaMemAdvise", kOnHost, 3), std::vector{Flaw::no_such_device});
  EXPECT_EQ(flaws("cudaMemAdvise", kOnHost, 0, kData), std::vector{Flaw::address_of_pointer});
}

TEST(Warnings, ADanglingArgumentWhenNothingCrashed) {
  CrashScenario run = with_data();
  run.allocate(20, "next", kData + 4 * MiB, MiB);
  run.free(30, kData + 4 * MiB);
  CrashScenario with_end_pointer = run;
  with_end_pointer.launch(Kernel{.start_us = 200, .end_us = 210, .arguments = {kData, kData + 4 * MiB}});
  EXPECT_EQ(with_end_pointer.warnings(), "");
  CrashScenario crashing = run;
  crashing.queue(200, {kData + 4 * MiB});
  crashing.queue(210, {kData});
  crashing.gpu_dies_at(kData + 4 * MiB);
  EXPECT_EQ(crashing.verdict(), "use_after_free,next,1,inferred");
  for (int64_t us : {200, 300, 400})
    run.launch(Kernel{.start_us = us, .end_us = us + 10, .arguments = {kData + 4 * MiB + 8}});
  run.end(500);
  EXPECT_EQ(run.verdict(), "");
  EXPECT_EQ(run.warnings(), "dangling_argument,3");
  EXPECT_EQ(run.warning_facts<profile::DanglingArgument>().address, kData + 4 * MiB + 8);
}

TEST(Warnings, ACopyMaySpanMappingsThatLieSideBySide) {
  for (const auto& [bytes, is_too_long] : {std::pair{4 * MiB, false}, {5 * MiB, true}}) {
    CrashScenario run = with_mappings("cuMemMap");
    run.fail(100, "cudaMemcpy", 1, 70, {run.pointer("destination", kData), run.number("bytes", bytes)});
    EXPECT_EQ(static_cast<bool>(says(run.shown(), {"Correct the size"})), is_too_long);
    EXPECT_EQ(run.warning_facts<profile::RejectedCall>().arguments.size(), is_too_long ? 1 : 0);
  }
}

}  // namespace
}  // namespace uvmprof::test

#include "crash_scenario.hpp"

namespace uvmprof::test {
namespace {

TEST(Warnings, ARejectedLaunchGivesItsGridAndBlock) {
  Crash run;
  const Work work{
      .name = run.text("fill(int*)"), .stack = run.at_line(50), .grid = {8, 2, 1}, .block = {2048, 1, 1}};
  run.add(Execution{.correlation = 900, .stream = 7, .outcome = Outcome::rejected});
  run.add(Launch{100'000, work, 900, 1, 7, Scenario::kMainThread, 0, 1}, std::vector<Argument>{});
  run.fail(101, "cudaLaunchKernel", 1, 50, {}, 900);
  run.end(200);
  EXPECT_EQ(run.verdict(), "");
  EXPECT_TRUE(says(run.shown(),
                   {"rejected_launch", "`fill` never ran", "grid 8x2, block 2048", "at most 1,024 threads"}));
}

TEST(Warnings, AFailedPrefetchBlamesTheOrdinalOrThePlatform) {
  const auto shown_for = [](bool demand_paging, uint64_t device) {
    Crash run = with_data({.demand_paging = demand_paging});
    run.fail(100, "cudaMemPrefetchAsync", 101, 60,
             {run.pointer("address", kData), run.number("bytes", MiB), run.number("device", device)});
    return run.shown();
  };
  EXPECT_TRUE(says(shown_for(true, 1), {"no crash", "ordinal is wrong", "sees 1 GPU"}));
  EXPECT_TRUE(says(shown_for(false, 0), {"ordinal is right", "cannot prefetch"}));
}

TEST(Warnings, ACopyPastTheEndAndADoubleFree) {
  Crash run = with_data();
  run.fail(50, "cudaMemset", 1, 35,
           {run.pointer("destination", kData + 4 * MiB - 8), run.number("bytes", 9)});
  run.free(100, kData);
  run.fail(150, "cudaFree", 1, 91, {run.pointer("address", kData)});
  run.end(200, ProcessEnding::exited, 1);
  EXPECT_TRUE(says(run.shown(),
                   {"no crash, 2 warnings", "has 8 bytes from there on, not the 9", "which had been freed"}));
}

TEST(Warnings, ADanglingArgumentWhenNothingCrashed) {
  Crash run = with_data();
  run.allocate(20, "next", kData + 4 * MiB, MiB);
  run.free(30, kData + 4 * MiB);
  Crash with_end_pointer = run;
  with_end_pointer.launch(Kernel{.start_us = 200, .end_us = 210, .arguments = {kData, kData + 4 * MiB}});
  EXPECT_EQ(with_end_pointer.warnings(), "");
  Crash crashing = run;
  crashing.queue(200, {kData + 4 * MiB});
  crashing.queue(210, {kData});
  crashing.gpu_dies_at(kData + 4 * MiB);
  EXPECT_EQ(crashing.verdict(), "use_after_free,next,1,inferred");
  for (int64_t us : {200, 300, 400})
    run.launch(Kernel{.start_us = us, .end_us = us + 10, .arguments = {kData + 4 * MiB + 8}});
  run.end(500);
  EXPECT_EQ(run.verdict(), "");
  EXPECT_EQ(run.warnings(), "dangling_argument,3");
}

TEST(Warnings, ACopyMaySpanMappingsThatLieSideBySide) {
  for (const auto& [bytes, is_too_long] : {std::pair{4 * MiB, false}, {5 * MiB, true}}) {
    Crash run = with_mappings("cuMemMap");
    run.fail(100, "cudaMemcpy", 1, 70, {run.pointer("destination", kData), run.number("bytes", bytes)});
    EXPECT_EQ(static_cast<bool>(says(run.shown(), {"Correct the size"})), is_too_long);
  }
}

}  // namespace
}  // namespace uvmprof::test

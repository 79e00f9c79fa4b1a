// Work and waits that leave no ordinary record must never lead to a wrong link or a false finding.
#include <gtest/gtest.h>

#include "support/scenario.hpp"

namespace uvmprof::test::unseen_work_test {

using namespace record;

constexpr uint64_t x = buffer(1);
constexpr uint64_t other = buffer(2);
constexpr const char* kGpuLinks =
    "SELECT l.kind, l.name, launch_link FROM faults f LEFT JOIN launches l ON l.id = launch_id WHERE "
    "processor = 'gpu'";
constexpr const char* kUnsynchronized =
    "SELECT count(*) FROM findings WHERE kind = 'unsynchronized_host_access'";

Scenario with_buffers(const Scenario::Setup& setup = {}) {
  Scenario s(setup);
  s.allocate(1, "x", x, MiB);
  s.allocate(2, "other", other, MiB);
  return s;
}

TEST(NamelessWork, IsARivalWhateverItsKindOrCorrelation) {
  for (const LaunchKind kind : {LaunchKind::kernel, LaunchKind::memcpy, LaunchKind::memset}) {
    for (const uint32_t correlation : {0U, 9000U}) {
      Scenario s = with_buffers();
      s.launch({.start_us = 100, .end_us = 900, .arguments = {x}});
      s.add(Execution{
          .start_ns = 200'000, .end_ns = 400'000, .correlation = correlation, .stream = 8, .kind = kind});
      s.gpu_faults(300, {x});
      s.gpu_faults(700, {x + kPage});
      const store::Database profile = s.profile();
      EXPECT_EQ(rows(profile, kGpuLinks), "-,-,ambiguous; kernel,kernel,exact");
      EXPECT_EQ(rows(profile, "SELECT kind, count FROM doubts"), "nameless_work,1");
    }
  }
}

TEST(NamelessWork, TheDriversOwnCopiesLeaveNoTraceUnlessTheyMatter) {
  Scenario s = with_buffers();
  s.add(Execution{.start_ns = 20'000, .end_ns = 40'000, .correlation = 9000, .kind = LaunchKind::memcpy});
  EXPECT_EQ(rows(s.profile(), "SELECT (SELECT count(*) FROM launches), (SELECT count(*) FROM doubts)"),
            "0,0");
}

TEST(NamelessWork, ThatLostItsTimesIsASuspectInACrash) {
  Scenario s = with_buffers();
  s.launch({.call_us = 100, .arguments = {x}});
  s.add(Execution{.correlation = 9000, .kind = LaunchKind::kernel});
  s.add(FatalFault{500'000, 0x1234'5678'9000, 1, Access::write, FatalReason::invalid_address, 1});
  s.end(900, ProcessEnding::exited, 1);
  EXPECT_EQ(rows(s.profile(), "SELECT launch_link, (SELECT count(*) FROM crash_suspects) FROM crashes"),
            "ambiguous,2");
}

TEST(UnknownCalls, KeepAKernelThatWasNotGivenTheBufferFromBeingExact) {
  Scenario s = with_buffers();
  s.add(UnknownCall{50'000, s.text("cuTeleport")});
  s.launch({.start_us = 100, .end_us = 900, .arguments = {other}});
  s.gpu_faults(300, {x});
  EXPECT_EQ(rows(s.profile(), kGpuLinks), "kernel,kernel,inferred");
  EXPECT_EQ(rows(s.profile(), "SELECT kind, detail FROM doubts"), "unknown_call,cuTeleport");
}

TEST(UnknownCalls, MayHaveMappedAFreedAddressAgain) {
  for (const bool sees_every_call : {true, false}) {
    Scenario s({.sees_every_call = sees_every_call});
    s.allocate(1, "x", x, MiB, 10, MemoryKind::device);
    s.free(10, x);
    s.launch({.start_us = 100, .end_us = 900, .arguments = {x}});
    EXPECT_EQ(rows(s.profile(), "SELECT kind FROM warnings"), sees_every_call ? "dangling_argument" : "");
  }
}

TEST(ChildKernels, FaultForTheirParentAfterItsRecordedEnd) {
  Scenario s = with_buffers();
  s.add(Variable{.loaded_ns = 5000,
                 .address = buffer(9),
                 .bytes = 4,
                 .name = s.text("__CNPRT_VERSION_NUMBER__"),
                 .kind = MemoryKind::device});
  s.launch({.name = "innocent", .start_us = 100, .end_us = 9000, .arguments = {other}, .stream = 8});
  s.launch({.name = "parent", .start_us = 110, .end_us = 130, .arguments = {x}});
  s.gpu_faults(5000, {x});
  s.synchronize(9100);
  EXPECT_EQ(rows(s.profile(), kGpuLinks), "kernel,parent,inferred");
}

TEST(Tables, AKernelThatTakesOneIsNotRuledOutBeforeItHasRunAlone) {
  for (const auto& [rival, link] : {std::pair{"gather(float**)", "ambiguous"},
                                    {"walk(Node const*)", "ambiguous"},
                                    {"scale(float4*)", "inferred"}}) {
    Scenario s = with_buffers();
    s.launch({.name = "direct(float*)", .start_us = 100, .end_us = 900, .arguments = {x}});
    s.launch({.name = rival, .start_us = 100, .end_us = 900, .arguments = {other}, .stream = 8});
    s.gpu_faults(300, {x});
    EXPECT_EQ(rows(s.profile(), "SELECT launch_link FROM faults"), link) << rival;
  }
}

Scenario reading_at(int64_t us, const Scenario::Setup& setup = {}) {
  Scenario s = with_buffers(setup);
  s.launch({.start_us = 100, .end_us = 900, .arguments = {x}});
  s.upload(200, x);
  s.readback(us, x);
  return s;
}

TEST(UnseenWaits, ExcuseAnAccessAfterTheKernelsEndButNotDuringIt) {
  EXPECT_EQ(rows(reading_at(5000).profile(), kUnsynchronized), "1");
  for (const auto& [us, findings] : {std::pair{5000, "0"}, {500, "1"}}) {
    Scenario signalled = reading_at(us);
    signalled.add(PossibleWait{150'000});
    EXPECT_EQ(rows(signalled.profile(), kUnsynchronized), findings);
    EXPECT_EQ(rows(reading_at(us, {.sees_every_call = false}).profile(), kUnsynchronized), findings);
  }
}

TEST(UnseenWaits, CoverOnlyWhatWasLaunchedBefore) {
  Scenario s = reading_at(5000);
  s.add(PossibleWait{10'000});
  EXPECT_EQ(rows(s.profile(), kUnsynchronized), "1");
}

TEST(ReleasedMemory, StillBelongsToEveryKindOfTransferQueuedBefore) {
  for (const LaunchKind kind : {LaunchKind::memset, LaunchKind::memcpy}) {
    Scenario s;
    s.allocate(1, "pool", x, 4 * MiB);
    s.carve(2, "scratch", x, MiB);
    s.launch(
        Transfer{.kind = kind, .call_us = 10, .start_us = 100, .end_us = 300, .address = x, .bytes = MiB});
    s.free(20, x, 90, EndReason::pool_released);
    s.carve(30, "next", x, 2 * MiB);
    s.upload(150, x + MiB - kPage, 2 * kPage);
    const store::Database profile = s.profile();
    EXPECT_EQ(rows(profile, "SELECT name FROM faults JOIN allocations a ON a.id = allocation_id"), "scratch");
    EXPECT_EQ(
        rows(profile, "SELECT name, m.bytes FROM migrations m JOIN allocations a ON a.id = allocation_id"),
        "scratch,4096; next,4096");
  }
}

TEST(Discards, LeaveNoLaunchToBlameForTheNextHostFault) {
  Scenario s = with_buffers();
  s.launch({.start_us = 100, .end_us = 300, .arguments = {x}});
  s.upload(150, x);
  s.synchronize(400);
  s.add(Advise{.time_ns = 500'000, .address = x, .bytes = MiB, .kind = AdviceKind::discard});
  s.cpu_fault(600, x);
  EXPECT_EQ(rows(s.profile(), "SELECT launch_link FROM faults WHERE processor = 'cpu'"), "none");
}

}  // namespace uvmprof::test::unseen_work_test

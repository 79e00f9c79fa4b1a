#include "analysis/conclude.hpp"
#include "crash_scenario.hpp"

namespace uvmprof::test {
namespace {

constexpr uint64_t kWild = 0x1234'5678'9000;
constexpr uint64_t kHeap = 0x5555'0000'0000;

using Obstacle = profile::ValidAccessFailed::Obstacle;

TEST(Crashes, PagesAtTheSignBitAreUnknown) {
  for (const uint64_t page : {0x7fff'ffff'ffff'f000ULL, 0x8000'0000'0000'0000ULL}) {
    CrashScenario run = with_data();
    run.queue(200, {kData});
    run.gpu_dies_at(page);
    EXPECT_EQ(run.verdict(), "unknown_address,-,1,exact");
  }
}

TEST(Crashes, EveryErrorThatRuinsTheContextIsOneAndBlamesNoLaterLaunch) {
  for (const int code : {214, 220, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911}) {
    CrashScenario run = with_data();
    run.queue(200, {kData});
    run.fail(6000, "cudaDeviceSynchronize", code);
    run.fail(6100, "cuLaunchKernel", code, 71);
    run.end(7000, ProcessEnding::exited, 1);
    EXPECT_EQ(run.verdict() + run.warnings(), "no_address,-,1,exact") << code;
  }
}

TEST(Crashes, AFailureOnMappedMemoryIsNeverPutDownToTheDriver) {
  for (const auto& [api, fix] :
       {std::pair{"cuMemMap", "cuMemSetAccess"}, {"cuIpcOpenMemHandle", "its owner"}}) {
    CrashScenario run = with_mappings(api);
    run.queue(200, {kData});
    run.gpu_dies_at(kData + 3 * MiB);
    EXPECT_TRUE(says(run.shown(), {fix}));
    EXPECT_FALSE(says(run.shown(), {"NVIDIA"}));
  }
}

TEST(Crashes, WhatKeptAnAccessFromLiveMemory) {
  const auto obstacle = [](CrashScenario run, FatalReason reason = FatalReason::invalid_address) {
    run.queue(200, {kData});
    run.fatal_fault(kData, reason);
    return run.verdict_facts<profile::ValidAccessFailed>().obstacle;
  };
  EXPECT_EQ(obstacle(with_mappings("cuMemMap")), Obstacle::closed_mapping);
  EXPECT_EQ(obstacle(with_mappings("cuIpcOpenMemHandle")), Obstacle::other_owner);
  EXPECT_EQ(obstacle(with_data(), FatalReason::permissions), Obstacle::permissions);
  EXPECT_EQ(obstacle(with_data()), Obstacle::none);
}

TEST(Crashes, AFaultTouchesItsWholeBlockAndNoOther) {
  const auto history_of = [](uint64_t page) {
    CrashScenario run = with_data();
    run.cpu_fault(100, kData + 2 * MiB - kPage, 37);
    run.queue(200, {kData});
    run.gpu_dies_at(page);
    return run.verdict_facts<profile::ValidAccessFailed>().history;
  };
  EXPECT_EQ(history_of(kData).cpu_faults, 1);
  EXPECT_EQ(history_of(kData).gpu_faults, 0);
  EXPECT_TRUE(history_of(kData).may_be_touched);
  EXPECT_FALSE(history_of(kData + 2 * MiB).may_be_touched);
}

TEST(Crashes, AHealthyProgramHasNone) {
  CrashScenario run = with_data();
  run.launch(Kernel{.start_us = 200, .end_us = 300, .arguments = {kData}});
  run.fail(250, "cudaStreamQuery", 600);
  run.free(400, kData);
  run.fail(500, "cudaFree", 4, 91, {run.pointer("address", kData)});
  run.end(600);
  EXPECT_EQ(run.shown(), "This profile shows no crash, no warning and no finding.\n");
}

TEST(Crashes, UseAfterFreeGivesThreeLinesAndFoldsTheEchoes) {
  CrashScenario run = with_data();
  run.free(100, kData);
  run.queue(200, {kData});
  run.gpu_dies_at(kData + kPage);
  for (int call = 0; call < 8; ++call) run.fail(6100 + call, "cudaFree", 700, 71);
  EXPECT_EQ(run.verdict(), "use_after_free,data,1,exact");
  EXPECT_EQ(run.warnings(), "");
  EXPECT_TRUE(says(run.shown(), {"Kernel `write_at` wrote to `data` after it was freed.", "at app.cu:10",
                                 "Freed at app.cu:90", "Launched at app.cu:50",
                                 "from cudaDeviceSynchronize at app.cu:70, and 8 more calls echoed it"}));
  EXPECT_EQ(run.crash().repeated_errors, 8);
  EXPECT_EQ(run.crash().verdict.argument.value().address, kData);
}

TEST(Crashes, TheLastOwnerOfAReusedAddressIsNamed) {
  CrashScenario run = with_data();
  run.free(20, kData);
  run.allocate(30, "later", kData, 4 * MiB, 11);
  run.free(40, kData);
  run.queue(200, {});
  run.gpu_dies_at(kData);
  EXPECT_EQ(run.verdict(), "use_after_free,later,1,exact");
  EXPECT_TRUE(says(run.shown(), {"weaker evidence", "compute-sanitizer"}));
  EXPECT_FALSE(run.crash().verdict.argument);
}

TEST(Crashes, UseAfterResetAndTheCopyFromAPointersAddress) {
  CrashScenario run = with_data({}, MemoryKind::device);
  run.add(HostMapping{kHeap, kHeap + MiB, {}, MappingKind::stack});
  run.fail(
      50, "cudaMemcpy", 1, 35,
      {run.pointer("destination", kHeap), run.pointer("source", kHeap + 8, kData), run.number("bytes", 4)});
  run.reset(100);
  run.add(Context{2, 0});
  run.launch(Kernel{.name = kWrite, .call_us = 200, .arguments = {kData}, .device = 1});
  run.gpu_dies_at(kData);
  EXPECT_EQ(run.verdict(), "use_after_reset,data,1,exact");
  EXPECT_TRUE(says(run.shown(), {"device reset at app.cu:95", "Called at app.cu:35", "Its source",
                                 "host's stack", "variable that points at `data`", "without the &"}));
  EXPECT_FALSE(says(run.shown(), {"Its destination"}));
}

TEST(Crashes, OutOfBoundsNamesTheBufferGivenAndNotTheNearest) {
  CrashScenario run = with_data();
  run.allocate(20, "nearest", kData + 16 * MiB, 512);
  run.queue(200, {kData});
  run.gpu_dies_at(kData + 16 * MiB - kPage);
  EXPECT_EQ(run.verdict(), "out_of_bounds,data,1,exact");
  EXPECT_TRUE(says(run.shown(), {"12.0 MiB past the end of `data`", "would fit if divided by 4"}));
  const auto facts = run.verdict_facts<profile::OutOfBounds>();
  EXPECT_EQ(facts.overruns.at(0).distance_bytes, 12 * MiB - kPage);
  EXPECT_EQ(facts.fitting_divisor, 4);
}

TEST(Crashes, AnOverrunJustPastTheEndIsNotCalledAByteOffset) {
  CrashScenario run = with_data();
  run.queue(200, {kData});
  run.gpu_dies_at(kData + 4 * MiB);
  EXPECT_TRUE(says(run.shown(), {"just past the end of `data`"}));
  EXPECT_FALSE(says(run.shown(), {"divided"}));
  EXPECT_EQ(run.verdict_facts<profile::OutOfBounds>().fitting_divisor, 0);
}

TEST(Crashes, TwoBuffersWithinReachAreBothListed) {
  CrashScenario run = with_data();
  run.allocate(20, "other", kData + 4 * MiB, 4 * MiB);
  run.queue(200, {kData, kData + 4 * MiB});
  run.gpu_dies_at(kData + 8 * MiB);
  EXPECT_EQ(run.verdict(), "out_of_bounds,-,1,exact");
  EXPECT_TRUE(says(run.shown(), {"does not decide", "`data`", "`other`"}));
  const std::vector<profile::Overrun> overruns = run.verdict_facts<profile::OutOfBounds>().overruns;
  EXPECT_EQ(overruns.at(0).allocation_id, AllocationId(2));
  EXPECT_EQ(overruns.at(1).distance_bytes, 4 * MiB);
}

TEST(Crashes, AnAddressOutOfReachHasNoInventedCulprit) {
  for (const uint64_t address :
       {kWild, kData + 69 * MiB, uint64_t{0xffff'ffff'ffff'f000}, uint64_t{INT64_MAX} - 4095}) {
    CrashScenario run = with_data();
    run.queue(200, {kData, 0});
    run.gpu_dies_at(address);
    EXPECT_EQ(run.verdict(), "unknown_address,-,1,exact");
    EXPECT_TRUE(says(run.shown(), {"no allocation, live or freed", "arguments are all valid"}));
    EXPECT_FALSE(says(run.shown(), {"`data`"}));
    EXPECT_EQ(run.verdict_facts<profile::UnknownAddress>().arguments,
              profile::UnknownAddress::Arguments::all_valid);
  }
}

TEST(Crashes, ANullPointerIsToldFromASizeOfZero) {
  CrashScenario run = with_data();
  run.queue(200, {kData, 0});
  run.queue(210, {0, 0});
  run.gpu_dies_at(0);
  EXPECT_EQ(run.verdict(), "null_pointer,-,2,inferred");
}

TEST(Crashes, AHostPointerOutweighsABufferNearby) {
  CrashScenario run;
  run.allocate(10, "data", kHeap + 8 * MiB, 4 * MiB);
  run.add(HostMapping{kHeap, kHeap + MiB, {}, MappingKind::heap});
  run.queue(200, {kHeap + 8 * MiB});
  run.queue(210, {kHeap + 16});
  run.gpu_dies_at(kHeap + kPage);
  EXPECT_EQ(run.verdict(), "host_pointer_on_gpu,-,2,inferred");
}

TEST(Crashes, OneBadArgumentAmongAThousandLaunches) {
  CrashScenario run = with_data();
  run.allocate(20, "gone", buffer(40), MiB);
  run.free(30, buffer(40));
  for (int index = 0; index < 1000; ++index)
    run.queue(200 + index, {index == 617 ? buffer(40) : kData}, kWrite, 10 + index % 4);
  run.gpu_dies_at(buffer(40));
  EXPECT_EQ(run.verdict(), "use_after_free,gone,618,inferred");
  EXPECT_TRUE(says(run.shown(), {"stream 11", "among 1,000 unfinished"}));
}

TEST(Crashes, LaunchesAlikeLeaveTheSmallestHonestSet) {
  CrashScenario run = with_data();
  for (int index = 0; index < 100; ++index) run.queue(200 + index * 10, {kData}, "_Z4stepPi", 10 + index % 2);
  run.synchronize(605);                   // launches 1 to 41 have finished,
  run.synchronize(805, 10);               // and stream 10's up to 61
  run.queue(5500, {kData}, "_Z4stepPi");  // after the fault
  run.gpu_dies_at(kWild);
  EXPECT_EQ(run.verdict(), "unknown_address,-,-,ambiguous");
  EXPECT_EQ(rows(run.profile(), "SELECT count(*), min(launch_id), max(launch_id) FROM crash_suspects"),
            "49,42,100");
  EXPECT_EQ(rows(run.profile(), "SELECT sanitizer_command FROM crashes"),
            "compute-sanitizer --kernel-name kne=_Z4stepPi --launch-skip 41 --launch-count 59 ./app");
}

TEST(Crashes, AValidAccessThatFailsShowsNoLeakAndWhatAVendorNeeds) {
  CrashScenario run(Scenario::Setup{.gpus = 2});
  for (int round = 0; round < 40; ++round) {
    run.allocate(10 + round * 100, "data", kData, 8 * MiB);
    if (round < 39) run.free(60 + round * 100, kData);
  }
  run.queue(4000, {kData});
  run.queue(4010, {kData}, kWrite, 7, 1);
  run.gpu_dies_at(kData + 8 * MiB - kPage);
  EXPECT_EQ(run.verdict(), "valid_access_failed,data,1,exact");
  EXPECT_TRUE(says(run.shown(), {"No fault of the program", "39 other allocations", "never been touched",
                                 "no leak", "GPU 0 (Test GPU, which failed first), GPU 1 (Test GPU)",
                                 "CUDA 13.0", "reason invalid_address"}));
  const auto facts = run.verdict_facts<profile::ValidAccessFailed>();
  EXPECT_TRUE(facts.is_last_page);
  EXPECT_EQ(facts.history.earlier_owners, 39);
  EXPECT_EQ(facts.memory.managed_peak_bytes, std::vector<int64_t>(4, 8 * MiB));
}

TEST(Crashes, AnotherGpusMemoryNeedsPeerAccess) {
  CrashScenario run = with_data({.gpus = 2}, MemoryKind::device);
  run.queue(200, {kData}, kWrite, 7, 1);
  run.fatal_fault(kData, FatalReason::invalid_address, 2);
  EXPECT_TRUE(says(run.shown(), {"cudaDeviceEnablePeerAccess", "No CUDA call reported"}));
  EXPECT_FALSE(says(run.shown(), {"vendor"}));
  EXPECT_EQ(run.verdict_facts<profile::ValidAccessFailed>().obstacle, Obstacle::other_gpu);
}

TEST(Crashes, AnErrorWithoutAnAddressChecksTheArguments) {
  CrashScenario run = with_data();
  run.queue(200, {kData});
  run.queue(210, {kData + 2});
  CrashScenario asserting = run;
  asserting.fail(6000, "cudaFree", 710);
  EXPECT_EQ(asserting.verdict(), "no_address,-,-,ambiguous");
  EXPECT_TRUE(says(asserting.shown(), {"failed an assert", "compute-sanitizer --kernel-name"}));
  run.fail(6000, "cudaFree", 716);
  EXPECT_EQ(run.verdict(), "no_address,data,2,inferred");
  EXPECT_TRUE(says(run.shown(), {"not a multiple of its 4-byte elements", "not a proven one"}));
  EXPECT_EQ(run.verdict_facts<profile::NoAddress>().flaw, profile::NoAddress::Flaw::misaligned);
  EXPECT_EQ(asserting.verdict_facts<profile::NoAddress>().flaw, profile::NoAddress::Flaw::none);
}

TEST(Crashes, CuptisOrdinaryFaultIsWeakerEvidence) {
  const auto crash_with = [](SystemMemory system_memory, uint64_t address) {
    CrashScenario run = with_data({.source = Source::cupti,
                                   .kinds = Scenario::kEveryKind & ~bit(EventKind::fatal_fault),
                                   .system_memory = system_memory});
    run.add(HostMapping{kHeap, kHeap + MiB, {}, MappingKind::heap});
    run.free(100, kData);
    run.queue(200, {});
    run.add(SampledBatch{5'000'000, 5'020'000, address, 1, 1, Access::write});
    run.fail(6000, "cudaDeviceSynchronize", 700);
    return run;
  };
  EXPECT_EQ(crash_with(SystemMemory::none, kData).verdict(), "use_after_free,data,1,exact");
  EXPECT_TRUE(says(crash_with(SystemMemory::none, kData).shown(), {"weaker evidence than a fatal fault"}));
  EXPECT_EQ(crash_with(SystemMemory::none, kData).crash().failure.evidence,
            profile::CrashEvidence::ordinary_fault);
  EXPECT_EQ(crash_with(SystemMemory::none, kHeap).verdict(), "host_pointer_on_gpu,-,1,exact");
  EXPECT_EQ(crash_with(SystemMemory::hmm, kHeap).verdict(), "no_address,-,1,exact");
}

TEST(Crashes, OnTheHost) {
  const auto verdict_at = [](uint64_t address) {
    CrashScenario run = with_data();
    run.allocate(20, "on_gpu", buffer(30), MiB, 11, MemoryKind::device);
    run.allocate(30, "gone", buffer(40), MiB);
    run.free(40, buffer(40));
    run.host_dies_at(address);
    return run.verdict();
  };
  EXPECT_EQ(verdict_at(buffer(30) + 8), "device_pointer_on_host,on_gpu,-,none");
  EXPECT_EQ(verdict_at(buffer(40) + 8), "use_after_free,gone,-,none");
  EXPECT_EQ(verdict_at(kData + 4 * MiB), "out_of_bounds,data,-,none");
  EXPECT_EQ(verdict_at(kData + 5 * MiB), "unknown_address,-,-,none");
  EXPECT_EQ(verdict_at(16), "null_pointer,-,-,none");

  CrashScenario reset = with_data();
  reset.reset(100);
  reset.host_dies_at(kData);
  EXPECT_EQ(reset.verdict(), "use_after_reset,data,-,none");
}

TEST(Crashes, ASignalWithoutAnAddressIsNotANullPointer) {
  CrashScenario run;
  run.signal(0, SIGSEGV, SI_KERNEL);
  run.end(7000, ProcessEnding::killed, SIGSEGV);
  EXPECT_EQ(run.verdict(), "no_address,-,-,none");
}

TEST(Crashes, ASignalThatTheProgramSurvivedIsNone) {
  CrashScenario run = with_data();
  run.signal(16);
  CrashScenario clean_exit = run;
  clean_exit.end(7000);
  EXPECT_EQ(clean_exit.verdict(), "");
  CrashScenario reported = run;
  reported.end(7000, ProcessEnding::killed, SIGABRT);
  EXPECT_EQ(reported.verdict(), "null_pointer,-,-,none");
  run.launch(Kernel{.start_us = 6000, .end_us = 6100});
  run.end(7000, ProcessEnding::exited, 1);
  EXPECT_EQ(run.verdict(), "");
}

TEST(Crashes, ConcurrentHostAccessListsTheKernelsInFlight) {
  CrashScenario run = with_data({.demand_paging = false});
  run.queue(200, {kData}, "work(int*)", 13);
  run.queue(210, {}, "empty()", 14);
  run.cpu_fault(4999, kData, 37);
  run.fatal_fault(kData, FatalReason::invalid_operation, kCpu);
  run.end(7000, ProcessEnding::killed, SIGBUS);
  EXPECT_EQ(run.verdict(), "concurrent_host_access,data,-,ambiguous");
  EXPECT_TRUE(says(run.shown(), {"Accessed at app.cu:37", "`work` (app.cu:50) on stream 13",
                                 "`empty` (app.cu:50) on stream 14"}));
}

TEST(Crashes, OutOfMemoryIsACrashUnlessItWasHandled) {
  CrashScenario run = with_data();
  run.fail(100, "cudaMalloc", 2, 12, {run.number("bytes", 2048 * MiB), run.number("managed", 0)});
  CrashScenario handled = run;
  handled.allocate(200, "smaller", buffer(30), MiB, 12, MemoryKind::device);
  handled.end(300, ProcessEnding::exited, 1);
  EXPECT_EQ(handled.verdict(), "");
  EXPECT_EQ(handled.warnings(), "failed_call,1");

  CrashScenario unchecked = run;
  unchecked.queue(200, {0});
  unchecked.gpu_dies_at(0);
  EXPECT_EQ(unchecked.verdict(), "out_of_memory,-,1,exact");
  EXPECT_EQ(unchecked.warnings(), "");
  EXPECT_TRUE(unchecked.verdict_facts<profile::OutOfMemory>().used_null_pointer);

  run.end(300, ProcessEnding::exited, 1);
  EXPECT_EQ(run.verdict(), "out_of_memory,-,-,none");
  EXPECT_TRUE(says(run.shown(), {"no warning", "asked for 2 GiB", "not managed", "has 1 GiB",
                                 "4 MiB of managed memory in 1 allocation"}));
  const profile::RefusedAllocation refusal = run.verdict_facts<profile::OutOfMemory>().refusal.value();
  EXPECT_EQ(refusal.request, profile::RefusedAllocation::Request::gpu_memory);
  EXPECT_EQ(refusal.bytes, 2048 * MiB);
}

TEST(Crashes, OnlyARefusalOfTheSameRequestIsFoldedIntoTheVerdict) {
  CrashScenario run = with_data();
  run.fail(100, "cudaMalloc", 2, 12, {run.number("bytes", 2048 * MiB)});
  run.fail(110, "cudaMalloc", 2, 13, {run.number("bytes", 2048 * MiB)});
  run.fail(120, "cudaMalloc", 2, 14, {run.number("bytes", 4096 * MiB)});
  run.end(300, ProcessEnding::exited, 1);
  EXPECT_EQ(run.warnings(), "failed_call,1");
  EXPECT_EQ(run.warning_facts<profile::RefusedAllocation>().bytes, 4096 * MiB);
}

TEST(Crashes, AFailedCopyBlamesTheFreedBufferAndNotTheShortOne) {
  CrashScenario run = with_data();
  run.allocate(20, "short", buffer(30), 512);
  run.free(30, kData);
  run.fail(100, "cudaMemcpy", 1, 35,
           {run.pointer("destination", kData), run.pointer("source", buffer(30)), run.number("bytes", MiB)});
  run.end(300, ProcessEnding::exited, 1);
  EXPECT_EQ(run.verdict(), "use_after_free,data,-,none");
}

TEST(Crashes, TheDriverRunsOutOfMemory) {
  CrashScenario run = with_data();
  run.queue(200, {kData});
  run.fatal_fault(kData, FatalReason::out_of_memory);
  EXPECT_EQ(run.verdict(), "out_of_memory,data,1,exact");
}

TEST(Crashes, EachRunOfAFileKeepsItsOwnVerdictWhenConcludedAgain) {
  CrashScenario first = with_data();
  first.queue(200, {0});
  first.gpu_dies_at(0);
  CrashScenario second = with_data();
  second.queue(200, {kData});
  second.gpu_dies_at(kWild);
  store::Database database = first.profile();
  second.link_into(database);
  analysis::conclude(database);
  EXPECT_EQ(rows(database, "SELECT process_id, verdict, launch_id FROM crashes"),
            "1,null_pointer,1; 2,unknown_address,2");
}

TEST(Crashes, HostileNamesStayText) {
  CrashScenario run;
  run.allocate(10, "a\033[2J\nCrash: forged", kData, MiB);
  run.queue(200, {kData}, "k'; touch x; echo '\033]0;");
  run.gpu_dies_at(kData + MiB);
  const std::string shown = run.shown();
  EXPECT_EQ(shown.find('\033'), std::string::npos);
  EXPECT_TRUE(says(
      shown, {"`a\\x1b[2J\\x0aCrash: forged`", R"(--kernel-name 'kne=k'\''; touch x; echo '\''\x1b]0;')"}));
}

}  // namespace
}  // namespace uvmprof::test

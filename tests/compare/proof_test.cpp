// check passes, and diff calls real, only what the profiles prove.
#include "solver.hpp"
#include "workspace.hpp"

namespace uvmprof::test {
namespace {

using namespace record;

class Proof : public Workspace {
 protected:
  int check(const std::string& arguments) const { return uvmprof("check " + arguments).code; }

  void save_windowed(const std::string& name, const Solver& solver) const {
    Scenario scenario = solver.record();
    scenario.add(Window{100, 0});
    scenario.add(Window{5'000'000, 1});
    scenario.save(path(name));
  }

  // `left` and `right` run together on the same pointer, and `apart` runs alone on another.
  void save_rivals(const std::string& name, uint64_t bytes) const {
    Scenario s;
    s.allocate(1, "shared", buffer(0), 64 * MiB);
    s.allocate(2, "own", buffer(1), MiB, 11);
    s.launch({.name = "left", .start_us = 100, .end_us = 900, .arguments = {buffer(0)}});
    s.launch({.name = "right", .start_us = 100, .end_us = 900, .arguments = {buffer(0)}, .stream = 8});
    for (uint64_t at = 0; at < bytes; at += 2 * MiB)
      s.upload(200 + static_cast<int64_t>(at / MiB) * 12, buffer(0) + at, 2 * MiB);
    s.launch({.name = "apart", .start_us = 5000, .end_us = 6000, .arguments = {buffer(1)}});
    s.upload(5100, buffer(1), MiB);
    s.save(path(name));
  }
};

TEST_F(Proof, WhatIsAmbiguousCountsAgainstEachOfItsCandidatesAndNoOther) {
  save_rivals("a", 32 * MiB);
  EXPECT_EQ(check("a 'migrated_bytes in kernel * <= 8 MiB'"), 5);
  EXPECT_EQ(check("a 'no gpu_faults in kernel left'"), 5);
  EXPECT_SAYS(uvmprof("check a 'bytes in kernel left <= 8 MiB' --format json"), R"("outcome":"undecided")");
  EXPECT_SAYS(uvmprof("check a 'bytes in kernel left <= 8 MiB'"),
              "up to 32 MiB more whose owner is not known");
  EXPECT_EQ(check("a 'migrated_bytes in kernel * <= 32 MiB'"), 0);
  EXPECT_EQ(check("a 'migrated_bytes in kernel apart <= 1 MiB'"), 0);
  EXPECT_EQ(check("a 'migrated_bytes in kernel * <= 100 KiB'"), 3);
}

TEST_F(Proof, FaultsOnASharedPageCountAgainstEachBuffer) {
  Scenario s;
  s.allocate(1, "first", buffer(0), 256);
  s.allocate(2, "second", buffer(0) + 512, 256, 11);
  s.cpu_fault(10, buffer(0));
  s.save(path("a"));
  EXPECT_EQ(check("a 'no cpu_faults in allocation first'"), 5);
  EXPECT_EQ(check("a 'cpu_faults in allocation * <= 1'"), 0);
}

TEST_F(Proof, AgainstABaselineOnlyGrowthOfTheAmbiguousPartCounts) {
  save_rivals("a", 8 * MiB);
  save_rivals("b", 32 * MiB);
  EXPECT_EQ(check("a --baseline a 'migrated_bytes in kernel * within 10%'"), 0);
  EXPECT_EQ(check("b --baseline a 'migrated_bytes in kernel * within 10%'"), 5);
}

TEST_F(Proof, ALowerBoundCanFailARuleButNotPassIt) {
  Solver{.setup = {.source = Source::cupti, .coverage = Coverage::unknown}}.record().save(path("cupti"));
  save_windowed("windowed", {});
  for (const std::string name : {"cupti", "windowed"}) {
    EXPECT_EQ(check(name + " 'migrated_bytes <= 1 GiB'"), 5) << name;
    EXPECT_EQ(check(name + " 'no migrations in range step after 2'"), 5) << name;
    EXPECT_EQ(check(name + " 'migrated_bytes <= 1 MiB'"), 3) << name;
  }
  EXPECT_EQ(check("windowed --in-windows 'migrated_bytes <= 1 GiB'"), 0);
  EXPECT_EQ(check("cupti --in-windows 'migrated_bytes <= 1 GiB'"), 5);
}

TEST_F(Proof, AFallToALowerBoundIsNotRealEvenThroughATextBaseline) {
  Solver{.inspects = true}.record().save(path("whole"));
  save_windowed("windowed", {});
  ASSERT_EQ(check("windowed --write-baseline text"), 0);
  for (const std::string name : {"windowed", "text"}) {
    EXPECT_SAYS(uvmprof("diff whole " + name), "leave the result unsure");
    EXPECT_SAYS(uvmprof("diff --in-windows whole " + name), "real change in migrated_bytes");
    EXPECT_EQ(check("whole --baseline " + name), 5);
  }
}

TEST_F(Proof, ABaselineOfTheFirstReleaseKeepsItsDoubts) {
  Solver{}.record().save(path("a"));
  write("lossy", "uvmprof_baseline = 1\nlossy = gpu_fault, migration\n[total]\nmigrated_bytes = 5 MiB\n");
  EXPECT_EQ(check("a --baseline lossy"), 5);
  write("unproven", "uvmprof_baseline = 1\nunproven = yes\n[total]\nmigrated_bytes = 5 MiB\n");
  EXPECT_EQ(check("a --baseline unproven"), 0);
}

}  // namespace
}  // namespace uvmprof::test

#include <gtest/gtest.h>

#include "support/scenario.hpp"

namespace uvmprof::test::transfers_test {

using namespace record;

constexpr uint64_t x = buffer(1);
constexpr uint64_t y = x + MiB;
const Scenario::Setup kCupti{.source = Source::cupti, .coverage = Coverage::unknown};

Scenario with_kernel(const Scenario::Setup& setup = {}) {
  Scenario s(setup);
  s.allocate(1, "x", x, MiB);
  s.allocate(2, "y", y, MiB);
  s.launch({.start_us = 100, .end_us = 9000, .arguments = {x, y}});
  return s;
}

TEST(Transfers, AFaultAndWhatItMovedAreOneRowThatBearsTheCost) {
  Scenario s = with_kernel();
  s.upload(200, y - 2 * kPage);
  s.migrate(204, y - kPage, 3 * kPage, kHost, 0, MigrationCause::speculation, 6);
  EXPECT_EQ(rows(s.profile(),
                 "SELECT allocation_id, initiator, direction, faults, bytes, speculated_bytes, cost_ns FROM "
                 "transfers"),
            "1,gpu_fault,host_to_device,1,8192,4096,20000; 2,gpu_fault,host_to_device,0,8192,8192,0");
}

TEST(Transfers, APrefetchCostsItsCopiesAndTheDriversOwnMovesNothing) {
  Scenario s = with_kernel();
  s.launch(Transfer{.call_us = 10'000, .address = x, .bytes = MiB});
  s.migrate(10'010, x, MiB, kHost, 0, MigrationCause::prefetch_call, 70);
  s.migrate(11'000, x, MiB, 0, kHost, MigrationCause::eviction);
  s.migrate(12'000, y, MiB, kHost, 0, MigrationCause::access_counters);
  EXPECT_EQ(rows(s.profile(), "SELECT initiator, cost_ns FROM transfers"),
            "prefetch_call,70000; eviction,0; access_counters,0");
}

TEST(Transfers, CopiesStandInForFaultsThatWereNotRecorded) {
  Scenario s =
      with_kernel({.source = Source::imported,
                   .kinds = Scenario::kEveryKind & ~bit(EventKind::cpu_fault) & ~bit(EventKind::gpu_fault)});
  s.migrate(200, x, MiB, kHost, 0, MigrationCause::fault, 400);
  s.migrate(10'000, x, MiB, 0, kHost, MigrationCause::fault, 30);
  EXPECT_EQ(
      rows(s.profile(), "SELECT paging_ns, gpu_faults, cpu_faults FROM totals WHERE grouping = 'process'"),
      "430000,-,-");
}

TEST(Transfers, SampledBatchesAreSharedByBytesButNeverCostLessThanTheCopies) {
  for (const auto& [batch_us, costs] :
       {std::pair{8000, "1,2000000; 2,6000000"}, {800, "1,500000; 2,600000"}}) {
    Scenario s = with_kernel(kCupti);
    s.add(SampledBatch{200'000, (200 + batch_us) * int64_t{1000}, x, 1, 1, Access::read});
    s.migrate(210, x, 64 * KiB, kHost, 0, MigrationCause::fault, 500);
    s.migrate(220, y, 192 * KiB, kHost, 0, MigrationCause::fault, 500);
    EXPECT_EQ(rows(s.profile(),
                   "SELECT allocation_id, paging_ns FROM totals WHERE grouping = 'allocation' AND paging_ns "
                   "ORDER BY 1"),
              costs);
  }
}

TEST(Transfers, OnlyPagesThatHadLeftThatGpuHaveReturned) {
  Scenario s = with_kernel({.gpus = 2});
  s.upload(200, x, 16 * kPage);
  for (const int page : {1, 9}) s.readback(300 + 100 * page, x + page * kPage);
  s.migrate(2000, x + 15 * kPage, kPage, 0, kHost, MigrationCause::eviction);
  s.migrate(3000, x + 9 * kPage, kPage, kHost, 1, MigrationCause::access_counters);
  s.upload(4000, x, 32 * kPage);
  s.readback(5000, x, 2 * kPage);
  s.upload(6000, x, 2 * kPage);
  EXPECT_EQ(rows(s.profile(),
                 "SELECT to_device_id, sum(returned_bytes), sum(first_returned_bytes), sum(refetched_bytes) "
                 "FROM transfers WHERE "
                 "to_device_id GROUP BY 1"),
            "1,16384,12288,4096; 2,0,0,0");
}

TEST(Transfers, OnceCrowdsHaveMadeManyRowsOnlyTheBuffersInUseKeepTheirOwn) {
  constexpr int kRounds = 150;
  Scenario s;
  for (uint64_t index = 0; index < 128; ++index) s.allocate(1, "small", x + index * 512, 64);
  const uint64_t used = x + 80 * 512;
  for (int64_t us = 1000; us <= kRounds * 1000; us += 1000) {
    s.launch({.start_us = us, .end_us = us + 500, .arguments = {used}});
    s.gpu_faults(us + 100, {used});
    s.migrate(us + 102, x, 64 * KiB, kHost, 0);
    s.readback(us + 600, x, 64 * KiB);
  }
  const store::Database profile = s.profile();
  EXPECT_EQ(profile.integer("SELECT sum(bytes) FROM migrations"), 2 * kRounds * 64 * KiB);
  EXPECT_EQ(rows(profile, "SELECT count(*) FROM migrations WHERE launch_id IN (1, 150) GROUP BY launch_id"),
            "512; 12");
  EXPECT_EQ(profile.integer(
                "SELECT migrated_bytes FROM totals WHERE grouping = 'allocation' AND allocation_id = 81"),
            2 * kRounds * 64);
  EXPECT_GT(
      profile.integer(
          "SELECT migrated_bytes FROM totals WHERE grouping = 'allocation' AND attribution = 'ambiguous'"),
      0);
}

}  // namespace uvmprof::test::transfers_test

// Where a page goes does not say who asked for it.
#include <gtest/gtest.h>

#include "support/says.hpp"
#include "support/scenario.hpp"

namespace uvmprof::test::several_gpus_test {

using namespace record;

constexpr uint64_t x = buffer(1);
constexpr const char* kMoves =
    "SELECT DISTINCT direction, l.name, launch_link FROM migrations LEFT JOIN launches l ON l.id = launch_id "
    "ORDER BY 1, 2";

Scenario two_gpus() {
  Scenario s({.gpus = 2});
  s.allocate(1, "x", x, 64 * MiB);
  return s;
}

TEST(SeveralGpus, BothLegsOfAMoveThroughTheHostAreTheFaultingKernels) {
  Scenario s = two_gpus();
  for (int turn = 1; turn <= 8; ++turn) {
    const int gpu = turn % 2;
    const int64_t us = turn * 10'000;
    s.launch({.name = "on_gpu" + std::to_string(gpu),
              .start_us = us,
              .end_us = us + 5000,
              .arguments = {x},
              .device = gpu});
    s.gpu_faults(us + 100, {x}, 2000, gpu);
    s.migrate(us + 110, x, 2 * MiB, 1 - gpu, kHost);
    s.migrate(us + 900, x, 2 * MiB, kHost, gpu);
    s.add(Synchronize{(us + 6000) * 1000, us * 1000, (us + 10) * 1000, static_cast<uint32_t>(gpu + 1),
                      kAllStreams});
  }
  const store::Database profile = s.profile();
  EXPECT_EQ(rows(profile, kMoves),
            "device_to_host,on_gpu0,exact; device_to_host,on_gpu1,exact; host_to_device,on_gpu0,exact; "
            "host_to_device,on_gpu1,exact");
  EXPECT_TRUE(says(rows(profile, "SELECT kind, message FROM findings"), {"ping_pong,Another GPU"}));
  EXPECT_EQ(rows(profile, "SELECT attribution FROM totals WHERE grouping = 'host_line'"), "none");
}

TEST(SeveralGpus, AFaultCanSendThePageToAnyPreferredLocation) {
  for (const auto& [from, to] : {std::pair{kHost, 0}, {0, kHost}, {1, kHost}}) {
    Scenario s = two_gpus();
    s.launch({.name = "innocent", .start_us = 100, .end_us = 900, .arguments = {x}});
    s.launch({.name = "guilty", .start_us = 100, .end_us = 900, .arguments = {x}, .device = 1});
    s.gpu_faults(200, {x}, 100, 1);
    s.migrate(210, x, kPage, from, to);
    EXPECT_TRUE(rows(s.profile(), kMoves).ends_with(",guilty,exact")) << from << " to " << to;
  }
}

TEST(SeveralGpus, BothLegsOfAPrefetchAreItsOwn) {
  Scenario s = two_gpus();
  s.launch(Transfer{.call_us = 100, .address = x, .bytes = MiB, .destination = 1});
  s.migrate(110, x, MiB, 0, kHost, MigrationCause::prefetch_call);
  s.migrate(200, x, MiB, kHost, 1, MigrationCause::prefetch_call);
  EXPECT_EQ(rows(s.profile(), "SELECT launch_id FROM migrations"), "1; 1");
}

TEST(SeveralGpus, NoHostFaultIsInventedWhereAllWereRecorded) {
  Scenario s = two_gpus();
  s.launch({.start_us = 100, .end_us = 900, .arguments = {x}});
  s.upload(200, x);
  s.migrate(5000, x, kPage, 0, kHost);
  EXPECT_EQ(rows(s.profile(), kMoves), "device_to_host,-,not_recorded; host_to_device,kernel,exact");
}

}  // namespace uvmprof::test::several_gpus_test

#include <gtest/gtest.h>

#include <random>

#include "profile/part_sums.hpp"

namespace uvmprof::profile {
namespace {

// Neither end is on the edge of a page.
const Allocation kPool{.address = 100 * kPageBytes + 512, .bytes = 100 * kPageBytes};
const std::vector<Argument> kArguments{{.parameter = 0, .address = kPool.address},
                                       {.parameter = 1, .address = 110 * kPageBytes},
                                       {.parameter = 2, .address = 120 * kPageBytes + 256},
                                       {.parameter = 3, .address = 120 * kPageBytes + 512}};

ArgumentSums argument_sums() {
  return {kPool, kPageBytes, [](ArgumentSetId) { return std::span(kArguments); }};
}

std::array<int64_t, 4> figures(const PartSum& sum) {
  return {sum.gpu_faults, sum.cpu_faults, sum.to_device_bytes, sum.to_host_bytes};
}

// Random uploads that fault on each of a few pages. Returns how many `quick` took whole.
template <typename Sums>
int feed(Sums& quick, Sums& slow) {
  std::mt19937 random(1);
  int whole = 0;
  for (int round = 0; round < 1000; ++round) {
    const int64_t first_page = 100 + static_cast<int64_t>(random() % 99);
    const int64_t pages = 1 + static_cast<int64_t>(random() % 3);
    const int64_t low = std::max(first_page * kPageBytes, kPool.address);
    const int64_t high = std::min((first_page + pages) * kPageBytes, kPool.end());
    const StoredTransfer transfer{.initiator = Initiator::gpu_fault,
                                  .direction = Direction::host_to_device,
                                  .low_address = low,
                                  .high_address = high,
                                  .faults = pages,
                                  .bytes = high - low};
    const auto add_events = [&](Sums& sums) {
      for (int64_t page = first_page; page < first_page + pages; ++page)
        sums.add_fault(transfer, page * kPageBytes);
      sums.add_migration(transfer, low, high - low);
    };
    add_events(slow);
    quick.add_whole(transfer) ? void(++whole) : add_events(quick);
  }
  return whole;
}

TEST(PartSums, WholeTransfersGiveTheSameSlicesAsTheirEvents) {
  OffsetSums quick(kPool, kPageBytes), slow(kPool, kPageBytes);
  EXPECT_GT(feed(quick, slow), 300);
  ASSERT_EQ(slow.slices().size(), 25U);
  for (size_t slice = 0; slice < slow.slices().size(); ++slice)
    EXPECT_EQ(figures(quick.slices()[slice]), figures(slow.slices()[slice])) << slice;
}

TEST(PartSums, WholeTransfersGiveTheSameArgumentsAsTheirEvents) {
  ArgumentSums quick = argument_sums(), slow = argument_sums();
  EXPECT_GT(feed(quick, slow), 900);
  EXPECT_GT(slow.rows().at({.match = ArgumentMatch::ambiguous}).gpu_faults, 0);
  for (const auto& [key, sum] : slow.rows())
    EXPECT_EQ(figures(quick.rows().at(key)), figures(sum)) << key.parameter;
}

TEST(PartSums, AMoveOfUnknownCauseIsNoArguments) {
  ArgumentSums sums = argument_sums();
  const StoredTransfer transfer{.initiator = Initiator::unknown,
                                .direction = Direction::host_to_device,
                                .low_address = kPool.address,
                                .high_address = kPool.end(),
                                .bytes = kPool.bytes};
  EXPECT_TRUE(sums.add_whole(transfer));
  sums.add_migration(transfer, kPool.address, kPool.bytes);
  EXPECT_TRUE(sums.rows().empty());
}

}  // namespace
}  // namespace uvmprof::profile

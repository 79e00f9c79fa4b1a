#include "profile/parts.hpp"

#include <gtest/gtest.h>

#include <random>

#include "support/scenario.hpp"

namespace uvmprof::test::parts_test {

using profile::PartRow;

// Neither end is on the edge of a page.
constexpr uint64_t kPool = buffer(1) + 512;
constexpr AllocationId kPoolId(1);

// Each launch faults on a few pages somewhere in one pool, which four arguments point into.
Scenario random_uploads(int64_t launches) {
  Scenario s;
  s.allocate(1, "pool", kPool, 100 * kPage);
  std::mt19937 random(1);
  for (int64_t us = 100; us <= 100 * launches; us += 100) {
    s.launch({.start_us = us,
              .end_us = us + 90,
              .arguments = {kPool, buffer(1) + 10 * kPage, kPool + 20 * kPage - 256, kPool + 20 * kPage}});
    std::vector<uint64_t> pages{buffer(1) + random() % 99 * kPage};
    for (auto more = random() % 3; more > 0; --more) pages.push_back(pages.back() + kPage);
    s.gpu_faults(us + 10, pages);
    s.migrate(us + 15, pages.front(), pages.size() * kPage, record::kHost, 0);
  }
  return s;
}

template <typename Sums>
std::vector<PartRow> event_by_event(profile::Catalog& catalog) {
  Sums sums(catalog, kPoolId);
  profile::Transfers transfers = profile::all_transfers(catalog.database());
  std::erase_if(transfers, [](const auto& transfer) { return transfer.allocation_id != kPoolId; });
  profile::for_each_fault(catalog.database(), transfers, [&](size_t position, const auto& fault) {
    sums.add_fault(transfers[position], fault.address);
  });
  profile::for_each_migration(catalog.database(), transfers, [&](size_t position, const auto& move) {
    sums.add_migration(transfers[position], move.address, move.bytes);
  });
  return sums.rows();
}

void expect_the_sums_of_the_events(const store::Database& database) {
  profile::Catalog catalog(database);
  const auto same = [](PartRow left, PartRow right) { return left.columns() == right.columns(); };
  const std::vector slices = profile::slices_of(catalog, kPoolId);
  EXPECT_EQ(slices.size(), 25U);
  EXPECT_TRUE(std::ranges::equal(slices, event_by_event<profile::OffsetSums>(catalog), same));
  const std::vector arguments = profile::arguments_of(catalog, kPoolId);
  EXPECT_EQ(std::ranges::count(arguments, profile::ArgumentMatch::ambiguous, &PartRow::attribution), 1);
  EXPECT_TRUE(std::ranges::equal(arguments, event_by_event<profile::ArgumentSums>(catalog), same));
}

TEST(Parts, WholeTransfersSumLikeTheirEvents) {
  const store::Database database = random_uploads(1000).profile();
  EXPECT_EQ(rows(database, "SELECT count(*) FROM _parts"), "0");
  expect_the_sums_of_the_events(database);
}

TEST(Parts, ThoseOfABusyAllocationAreStored) {
  const store::Database database = random_uploads(21'000).profile();
  EXPECT_EQ(rows(database, "SELECT count(bytes > 0 OR NULL), count(attribution) FROM _parts"), "25,5");
  expect_the_sums_of_the_events(database);
}

TEST(Parts, AMoveOfUnknownCauseIsNoArguments) {
  Scenario s = random_uploads(0);
  s.migrate(100, buffer(1), 100 * kPage, record::kHost, 0, record::MigrationCause::unknown);
  const store::Database database = s.profile();
  profile::Catalog catalog(database);
  EXPECT_TRUE(profile::arguments_of(catalog, kPoolId).empty());
}

}  // namespace uvmprof::test::parts_test

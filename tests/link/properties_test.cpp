// Seeded random programs: nothing is lost or invented, and the order of arrival does not matter.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

#include "analysis/link/event_order.hpp"
#include "base/flat_map.hpp"
#include "support/scenario.hpp"

namespace uvmprof::test::properties_test {

using namespace record;

constexpr int64_t kRoundUs = 20'000;
constexpr int kRounds = 40;

struct Program {
  Scenario scenario;
  uint64_t entries = 0;
  uint64_t cpu_faults = 0;
  uint64_t bytes = 0;
};

Program random_program(uint32_t seed) {
  std::mt19937 random(seed);
  const auto below = [&](uint64_t limit) { return random() % limit; };
  const auto page = [&] { return buffer(0) + below(1024) * kPage; };
  Program program;
  Scenario& s = program.scenario;
  for (int64_t start = kRoundUs; start <= kRounds * kRoundUs; start += kRoundUs) {
    const uint64_t address = page() + below(8) * 512;
    s.allocate(start, "buffer", address, 1 + below(below(2) != 0 ? 400 : MiB),
               10 + static_cast<int>(below(3)));
    if (below(4) == 0) s.free(start + 9000, address);
    for (uint32_t stream = 1, streams = 1 + below(3); stream <= streams; ++stream) {
      const int64_t begins = below(5) == 0 ? 0 : start + 100 + static_cast<int64_t>(below(500));
      s.launch({"k" + std::to_string(below(3)),
                start + stream,
                begins,
                begins == 0 ? 0 : begins + 3000,
                {address, page()},
                stream});
    }
    for (int64_t at = start + 200; at < start + 4000; at += 300) {
      std::vector<uint64_t> pages(1 + below(6));
      std::generate(pages.begin(), pages.end(), page);
      pages.push_back(pages.back());
      std::sort(pages.begin(), pages.end());
      s.gpu_faults(at, pages);
      const uint64_t up = (1 + below(40)) * kPage;
      const uint64_t down = (1 + below(40)) * kPage;
      s.migrate(at + 10, pages.front(), up, kHost, 0,
                below(2) != 0 ? MigrationCause::fault : MigrationCause::speculation);
      s.readback(at + 5000, page(), down);
      program.entries += pages.size();
      program.cpu_faults += 1;
      program.bytes += up + down;
    }
    s.synchronize(start + 4500);
  }
  return program;
}

// Definitions first, and then the events up to 100 ms late, with the watermarks that allows.
Buffer delivered_late(const Buffer& records, uint32_t seed) {
  constexpr int64_t kLatestNs = 100'000'000;
  std::mt19937 random(seed);
  Buffer out;
  std::multimap<int64_t, View> events;
  for_each_record(records.bytes(), [&](View view) {
    view.visit([&]<typename Record>(const Record& record, const auto&...) {
      if constexpr (Event<Record>) {
        events.emplace(record.time_ns + static_cast<int64_t>(random() % kLatestNs), view);
      } else {
        out.append(view.encoded());
      }
    });
  });
  for (const auto& [arrival_ns, view] : events) {
    out.append(view.encoded());
    if (random() % 20 == 0)
      out.add(Watermark{arrival_ns - kLatestNs, arrival_ns - static_cast<int64_t>(random() % kLatestNs)});
  }
  return out;
}

std::string everything(const store::Database& profile) {
  std::string text;
  for (const char* view :
       {"faults", "migrations", "launches", "allocations", "fault_candidates", "batches", "transfers"}) {
    text += rows(profile, std::string("SELECT * FROM ") + view) + "\n";
  }
  return text;
}

class Properties : public testing::TestWithParam<uint32_t> {};

TEST_P(Properties, CountsAndBytesAreConserved) {
  const Program program = random_program(GetParam());
  const store::Database profile = program.scenario.profile();
  EXPECT_EQ(profile.integer("SELECT sum(count) FROM faults WHERE processor = 'gpu'"), program.entries);
  EXPECT_EQ(profile.integer("SELECT sum(entries) FROM batches"), program.entries);
  EXPECT_EQ(profile.integer("SELECT sum(entries) FROM transfers"), program.entries + program.cpu_faults);
  EXPECT_EQ(profile.integer("SELECT count(*) FROM faults WHERE processor = 'cpu'"), program.cpu_faults);
  EXPECT_EQ(profile.integer("SELECT sum(bytes) FROM migrations"), program.bytes);
  EXPECT_EQ(profile.integer("SELECT sum(bytes) FROM transfers"), program.bytes);
  EXPECT_EQ(profile.integer("SELECT sum(service_ns) FROM faults WHERE processor = 'gpu'"),
            profile.integer("SELECT sum(end_ns - start_ns) FROM batches"));
}

TEST_P(Properties, EveryLinkIsConsistent) {
  const store::Database profile = random_program(GetParam()).scenario.profile();
  EXPECT_EQ(rows(profile, "PRAGMA foreign_key_check"), "");
  EXPECT_GT(profile.integer("SELECT count(*) FROM faults WHERE launch_link = 'ambiguous'"), 0);
  for (const char* broken : {
           "faults WHERE (launch_id IS NOT NULL) != (launch_link IN ('exact', 'inferred'))",
           "faults WHERE (allocation_id IS NOT NULL) != (allocation_link IN ('exact', 'inferred'))",
           "faults WHERE launch_link = 'ambiguous' AND id NOT IN"
           "  (SELECT fault_id FROM fault_candidates GROUP BY 1 HAVING count(DISTINCT launch_id) > 1)",
           "migrations m JOIN allocations a ON a.id = allocation_id"
           "  WHERE m.address < a.address OR m.address + m.bytes > a.address + a.bytes",
           "launches WHERE fault_service_ns > end_ns - start_ns",
       }) {
    EXPECT_EQ(profile.integer(std::string("SELECT count(*) FROM ") + broken), 0) << broken;
  }
}

TEST_P(Properties, TheOrderOfArrivalDoesNotMatter) {
  const Program program = random_program(GetParam());
  const Buffer late = delivered_late(program.scenario.records(), GetParam());
  EXPECT_TRUE(everything(program.scenario.profile()) == everything(link_records(late.bytes())));
}

INSTANTIATE_TEST_SUITE_P(Seeds, Properties, testing::Range(1U, 9U));

TEST(FlatMap, KeepsTheFirstValueOfEachKeyInOrderUntilCleared) {
  KeyMap<2, size_t> map;
  std::mt19937 random(1);
  for (int round = 0; round < 3; ++round, map.clear()) {
    std::map<std::array<uint64_t, 2>, size_t> expected;
    for (int step = 0; step < 5000; ++step) {
      const auto key = key_of(random() % 50, random() % 50);
      const size_t position = expected.try_emplace(key, expected.size()).first->second;
      ASSERT_EQ(map.obtain(key, [&] { return map.size(); }), position);
      ASSERT_EQ((map.begin() + static_cast<ptrdiff_t>(position))->first, key);
    }
    EXPECT_EQ(map.size(), expected.size());
  }
}

TEST(EventOrder, ABacklogComesBackFromDiskInOrder) {
  constexpr int64_t kEvents = 80'000;  // of 1 KiB each, which is past what is kept in memory
  const std::vector<uint64_t> stack(128);
  analysis::EventOrder order;
  Buffer one;
  for (int64_t index = 0; index < kEvents; ++index) {
    one.clear();
    one.add(Signal{.time_ns = (index ^ 1) * 100'000}, stack);
    order.add(View(one.bytes().data()));
    if (index % 1000 == 0) order.advance((index - 1) * 100'000);
  }
  order.advance(INT64_MAX);
  int64_t count = 0;
  for (; order.front() && analysis::time_of(*order.front()) == count * 100'000; order.pop()) ++count;
  EXPECT_EQ(count, kEvents);
}

}  // namespace uvmprof::test::properties_test

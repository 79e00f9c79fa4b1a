#include <gtest/gtest.h>

#include "analysis/conclude.hpp"
#include "support/scenario.hpp"
#include "support/scratch.hpp"

namespace uvmprof::test::doubts_test {

using namespace record;

constexpr uint64_t x = buffer(1);
constexpr const char* kDoubts = "SELECT kind, event_kind, count FROM doubts ORDER BY 1, 2";

Scenario upload(const Scenario::Setup& setup = {}) {
  Scenario s(setup);
  s.allocate(1, "x", x, MiB);
  s.launch({.start_us = 100, .end_us = 300, .arguments = {x}});
  s.upload(150, x);
  s.end(1000);
  return s;
}

TEST(Doubts, AWholeProfileHasNone) { EXPECT_EQ(rows(upload().profile(), kDoubts), ""); }

TEST(Doubts, EveryKindThatIsCountedHasItsRemedy) {
  Scenario s = upload();
  for (size_t kind = 0; kind < kWords<DoubtKind>.size(); ++kind)
    s.add(Doubt{3, static_cast<DoubtKind>(kind)});
  EXPECT_EQ(s.profile().integer("SELECT count(*) FROM doubts WHERE count = 3 AND length(remedy) > 10"),
            kWords<DoubtKind>.size());
}

TEST(Doubts, MigrationsAreHeldToTheDriversCounters) {
  Scenario s = upload();
  s.add(ByteCounters{kPage, 0});
  EXPECT_EQ(rows(s.profile(), "SELECT completeness, bytes_to_device, bytes_to_host FROM recordings"),
            "complete,4096,0");
  s.add(ByteCounters{kPage, 2 * kPage});
  EXPECT_EQ(rows(s.profile(), kDoubts), "lost_events,migration,-; missing_bytes,-,8192");
}

TEST(Doubts, ARecordThatCannotBeReadIsALoss) {
  Buffer records = upload().records();
  const Header cut_short{0, kType<GpuFault>};
  records.append(std::as_bytes(std::span(&cut_short, 1)));
  const store::Database profile = link_records(records.bytes());
  EXPECT_EQ(rows(profile, "SELECT count FROM doubts WHERE kind = 'unreadable_records'"), "1");
  EXPECT_EQ(rows(profile, "SELECT completeness FROM recordings"), "lossy");
}

TEST(Doubts, AnEventBehindTheWatermarkIsCounted) {
  Scenario s = upload();
  s.add(Watermark{200'000'000, 200'000'000});
  s.cpu_fault(50, x);
  EXPECT_EQ(rows(s.profile(), kDoubts), "late_events,-,1");
}

TEST(Doubts, AllocationsWithoutRowsAreInTheTotals) {
  Scenario s({.detail = Detail::crash});
  for (int round = 0; round < 1001; ++round) {
    s.allocate(10 * round + 1, "x", x, MiB);
    s.free(10 * round + 5, x);
  }
  const store::Database profile = s.profile();
  EXPECT_EQ(rows(profile, "SELECT allocations, allocated_bytes >> 20 FROM totals WHERE grouping = 'process'"),
            "1001,1001");
  EXPECT_EQ(rows(profile, "SELECT count + (SELECT count(*) FROM allocations) FROM doubts"), "1001");
}

TEST(Doubts, MovesInAllocationsThatWereNotRecordedAreNotInNone) {
  Scenario s({.kinds = Scenario::kEveryKind & ~bit(EventKind::allocation)});
  s.migrate(100, x, MiB, kHost, 0);
  EXPECT_EQ(rows(s.profile(), "SELECT attribution FROM totals WHERE grouping = 'allocation'"),
            "not_recorded");
}

TEST(Conclusion, AStageThatFailsCostsOnlyItself) {
  for (const auto& [stage, table] :
       {std::pair{"totals", "_measures"}, {"crashes", "_warnings"}, {"findings", "_findings"}}) {
    const Scratch folder;
    const std::string path = folder.path() + "/app.db";
    profile::NewProfile profile(path, false);
    upload().link_into(profile.database());
    profile.database().execute(std::string("DROP TABLE ") + table);
    analysis::publish_and_conclude(profile);
    const store::Database saved(path, store::Database::Mode::read_only);
    EXPECT_EQ(rows(saved, "SELECT count(*) FROM faults"), "1");
    EXPECT_EQ(rows(saved, "SELECT detail FROM doubts"), std::string(stage) + ": no such table: " + table);
    EXPECT_EQ(saved.integer("SELECT count(*) > 0 FROM _totals"), std::string_view(stage) != "totals");
  }
}

}  // namespace uvmprof::test::doubts_test

// The decoder, on the bytes that a real driver wrote. api_tour's `raw-ring` fills a 2 MiB buffer on the host,
// and a kernel, the host and a prefetch then take it in turn.
#include "uvm/ring.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <fstream>
#include <map>
#include <sstream>

namespace uvmprof::test {
namespace {

using namespace record;

constexpr uint64_t kBufferBytes = 2 << 20;

struct RealRing : testing::Test {
  void SetUp() override {
    std::ifstream log(UVMPROF_SOURCE_DIR "/tests/recordings/api_tour/api_tour-raw-ring.log");
    for (std::string line; std::getline(log, line);) {
      std::sscanf(line.c_str(), R"({"fact": "value", "name": "address", "value": %lu)", &address);
      std::sscanf(line.c_str(), R"({"fact": "value", "name": "thread", "value": %u)", &thread);
      if (!line.starts_with("ring ")) continue;
      std::istringstream words(line.substr(5));
      size_t offset = 0;
      words >> std::hex >> offset;
      for (uint64_t word = 0; words >> word; offset += sizeof word)
        std::memcpy(ring.control() + offset, &word, sizeof word);
    }
  }

  Buffer decoded(uvm::Decoder& decoder) const {
    Buffer events;
    for (uint32_t slot = 0, last = 1; slot != last;)
      last = std::exchange(slot, ring.decode(slot, decoder, events));
    return events;
  }

  uvm::Ring ring = uvm::Ring::create(1 << 18).value();
  uint64_t address = 0;
  uint32_t thread = 0;
};

TEST_F(RealRing, TellsWhatTheProgramDid) {
  uvm::Decoder decoder{580};
  const Buffer events = decoded(decoder);
  std::map<std::pair<bool, bool>, uint64_t> moved;  // by to_host and by_prefetch
  std::map<uint32_t, int> counts;
  for_each_record(events.bytes(), [&](View event) {
    if (const auto* migration = event.as<Migration>()) {
      EXPECT_LT(migration->address - address, kBufferBytes);
      moved[{migration->to == kCpu, migration->cause == MigrationCause::prefetch_call}] += migration->bytes;
    } else if (const auto* on_gpu = event.as<GpuFault>()) {
      EXPECT_LT(on_gpu->address - address, kBufferBytes);
      EXPECT_EQ(on_gpu->client, Client::kernel);
    } else if (const auto* on_cpu = event.as<CpuFault>()) {
      EXPECT_EQ(on_cpu->thread, thread);
    }
    ++counts[event.header().type];
  });
  EXPECT_EQ(moved, (decltype(moved){{{false, false}, kBufferBytes},
                                    {{true, false}, kBufferBytes},
                                    {{false, true}, kBufferBytes}}));
  EXPECT_EQ(ring.byte_counters(), (ByteCounters{2 * kBufferBytes, kBufferBytes}));
  for (const uint32_t type : {kType<CpuFault>, kType<GpuFault>, kType<Replay>}) EXPECT_GT(counts[type], 0);
}

TEST_F(RealRing, WouldPassProbation) {
  static int64_t latest_ns = 0;
  uvm::Decoder trusting{580};
  const Buffer events = decoded(trusting);
  for_each_record(events.bytes(), [](View event) {
    if (const auto* migration = event.as<Migration>()) latest_ns = std::max(latest_ns, migration->end_ns);
  });
  uvm::Decoder wary{999, true, false, [] { return latest_ns; }};
  EXPECT_EQ(decoded(wary).size(), events.size());
  EXPECT_FALSE(wary.found_nonsense);
}

TEST(Ring, TheCauseOfAMoveBetweenHostNodesDependsOnTheBranch) {
  const uvm::Ring ring = uvm::Ring::create(2).value();
  ring.entries()[0] = std::byte{2};  // a migration
  ring.entries()[1] = std::byte{1};
  ring.control()[12] = std::byte{1};  // one entry has been put
  for (const auto& [branch, cause] : {std::pair{595, MigrationCause::fault},
                                      {615, MigrationCause::unknown},
                                      {620, MigrationCause::prefetch_call}}) {
    uvm::Decoder decoder{branch};
    Buffer events;
    ASSERT_EQ(ring.decode(0, decoder, events), 1);
    EXPECT_EQ(View(events.bytes().data()).as<Migration>()->cause, cause) << branch;
  }
}

}  // namespace
}  // namespace uvmprof::test

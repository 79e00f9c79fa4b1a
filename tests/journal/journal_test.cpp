#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <filesystem>
#include <thread>

#include "base/files.hpp"
#include "record/clock.hpp"
#include "record/journal_writer.hpp"
#include "run/journal_follower.hpp"
#include "support/scratch.hpp"

namespace uvmprof::run {
namespace {

using namespace record;
using test::Scratch;

constexpr uint32_t kKinds = bit(EventKind::cpu_fault) | bit(EventKind::launch);

struct Reading {
  std::vector<uint64_t> addresses;  // of the faults
  std::optional<uint64_t> lost;
  bool claims_complete = false;
  int processes = 0;
  int endings = 0;

  void add(std::span<const std::byte> records) {
    const size_t whole = for_each_record(records, [&](View view) {
      if (const auto* fault = view.as<CpuFault>()) addresses.push_back(fault->address);
      if (const auto* loss = view.as<JournalLoss>()) lost = loss->records;
      if (const auto* report = view.as<CoverageReport>())
        claims_complete |= report->state == Coverage::complete;
      endings += view.as<ProcessEnd>() != nullptr ? 1 : 0;
    });
    EXPECT_EQ(whole, records.size());
  }
};

RecordSink sink_into(Reading& reading) {
  return {[&] { return reading.processes++; },
          [&](size_t, std::span<const std::byte> records) { reading.add(records); }, [](size_t) {}};
}

Reading replay(const std::string& journal) {
  Reading reading;
  replay_journal(journal, sink_into(reading));
  return reading;
}

std::vector<uint64_t> first_numbers(size_t count) {
  std::vector<uint64_t> numbers(count);
  for (size_t index = 0; index < count; ++index) numbers[index] = index;
  return numbers;
}

// Returns the process's folder. Each fault follows a text, so that records have many lengths.
std::string write_faults(const std::string& journal, uint64_t faults, size_t text_bytes = 0) {
  const auto writer = JournalWriter::create(journal);
  writer->add(Recording{.kinds = kKinds, .source = Source::driver});
  for (uint64_t number = 0; number < faults; ++number) {
    writer->add(Text{}, std::string(text_bytes + number % 11, 'x'));
    writer->add(CpuFault{.time_ns = 1, .address = number});
  }
  writer->status().last_flush = LastFlush::everything;
  return journal + "/" + writer->name();
}

void finish(const std::string& folder) {
  const auto journal = ProcessJournal::open(folder);
  while (!journal->read().empty()) {
  }
  journal->write_epilogue();
  journal->write_ending(0);
}

// Calls `check(length)` with the file cut to each shorter length than `bytes`, and then restores it.
template <typename Check>
void cut_at_every_byte(const std::string& path, size_t bytes, Check check) {
  const std::string whole = read_file(path).value();
  while (bytes-- > 0 && !testing::Test::HasFailure()) {
    SCOPED_TRACE(path + " cut to " + std::to_string(bytes));
    std::filesystem::resize_file(path, bytes);
    check(bytes);
  }
  replace_file(path, std::as_bytes(std::span(whole)));
}

size_t committed_length(const std::string& segment) {
  const std::string bytes = read_file(segment).value();
  return sizeof(SegmentHeader) + reinterpret_cast<const SegmentHeader*>(bytes.data())->committed_bytes;
}

TEST(Journal, AReaderKeepsUpWithFourWritingThreads) {
  constexpr uint64_t kEach = 20'000;
  const Scratch journal;
  const auto writer = JournalWriter::create(journal.path());
  std::vector<std::jthread> threads;
  for (uint64_t thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, thread] {
      for (uint64_t number = 0; number < kEach; ++number)
        writer->add(CpuFault{.address = thread * kEach + number});
    });
  }
  SegmentReader reader(journal.path() + "/" + writer->name());
  Reading reading;
  while (reading.addresses.size() < 4 * kEach) reading.add(reader.read());
  EXPECT_GT(reader.current(), 2U);
  std::stable_sort(reading.addresses.begin(), reading.addresses.end(),
                   [](uint64_t left, uint64_t right) { return left / kEach < right / kEach; });
  EXPECT_EQ(reading.addresses, first_numbers(4 * kEach));
}

TEST(Journal, ARecordLargerThanASegmentSurvivesCompression) {
  const Scratch journal;
  const std::string folder = write_faults(journal.path(), 2, kLargestSegmentBytes + 1);
  for (uint32_t number = 0; compress_segment(folder, number) > 0; ++number) {
  }
  const Reading reading = replay(journal.path());
  EXPECT_EQ(reading.addresses, first_numbers(2));
  EXPECT_FALSE(reading.lost);
}

TEST(Journal, ASegmentCutAtEveryByteGivesItsWholeRecordsAndSaysSo) {
  constexpr size_t kFaults = 2'000;
  const Scratch journal;
  const std::string folder = write_faults(journal.path(), kFaults);
  finish(folder);
  ASSERT_TRUE(replay(journal.path()).claims_complete);
  const std::string first = segment_path(folder, 0);
  ASSERT_LT(committed_length(first), kFaults * sizeof(CpuFault));
  size_t most_faults = kFaults;
  cut_at_every_byte(first, 4'096, [&](size_t length) {
    const Reading reading = replay(journal.path());
    EXPECT_EQ(reading.addresses, first_numbers(reading.addresses.size()));
    EXPECT_LE(reading.addresses.size(), std::exchange(most_faults, reading.addresses.size()));
    EXPECT_GE(reading.addresses.size() + 1, length / (encoded_bytes(sizeof(CpuFault)) + 24));
    EXPECT_TRUE(reading.lost);
    EXPECT_FALSE(reading.claims_complete);
    EXPECT_EQ(reading.endings, 1);
  });
}

TEST(Journal, NoCutOfAnyFileLosesRecordsSilently) {
  constexpr size_t kFaults = 20;
  const Scratch journal;
  const std::string folder = write_faults(journal.path(), kFaults);
  finish(folder);
  const auto check = [&](size_t /*length*/) {
    const Reading reading = replay(journal.path());
    EXPECT_EQ(reading.processes, 1);
    EXPECT_EQ(reading.endings, 1);
    EXPECT_EQ(reading.addresses, first_numbers(reading.addresses.size()));
    EXPECT_TRUE(reading.addresses.size() == kFaults || (reading.lost && !reading.claims_complete));
  };
  cut_at_every_byte(segment_path(folder, 0), committed_length(segment_path(folder, 0)), check);
  compress_segment(folder, 0);
  for (const char* name : {"/0.segment.zst", "/epilogue", "/ending", "/status"}) {
    cut_at_every_byte(folder + name, std::filesystem::file_size(folder + name), check);
  }
}

TEST(Journal, DamageToACompressedSegmentIsNoticed) {
  constexpr size_t kFaults = 50;
  const Scratch journal;
  const std::string folder = write_faults(journal.path(), kFaults);
  compress_segment(folder, 0);
  const std::string whole = read_file(folder + "/0.segment.zst").value();
  for (size_t index = 0; index < whole.size() && !HasFailure(); ++index) {
    std::string damaged = whole;
    damaged[index] ^= 4;
    replace_file(folder + "/0.segment.zst", std::as_bytes(std::span(damaged)));
    const Reading reading = replay(journal.path());
    EXPECT_TRUE(reading.lost || reading.addresses == first_numbers(kFaults)) << "byte " << index;
  }
}

TEST(Journal, NothingIsReadPastAMissingSegment) {
  const Scratch journal;
  const std::string folder = write_faults(journal.path(), 10'000);
  remove_segment(folder, 1);
  const Reading reading = replay(journal.path());
  EXPECT_EQ(reading.addresses, first_numbers(reading.addresses.size()));
  EXPECT_TRUE(reading.lost);
}

TEST(Journal, APipeInPlaceOfAFileIsNotWaitedFor) {
  for (const char* name : {"/0.segment", "/status", "/epilogue", "/ending"}) {
    const Scratch journal;
    const std::string path = write_faults(journal.path(), 1) + name;
    unlink(path.c_str());
    ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
    EXPECT_EQ(replay(journal.path()).endings, 1) << name;
  }
}

TEST(Journal, AProcessThatEndsJustAfterItWasReadIsNotComplete) {
  const Scratch journal;
  const pid_t child = fork();
  if (child == 0) {
    const auto writer = JournalWriter::create(journal.path());
    writer->add(Recording{.kinds = kKinds, .source = Source::driver});
    raise(SIGSTOP);
    writer->add(CpuFault{});
    writer->status().last_flush = LastFlush::everything;
    _exit(0);
  }
  waitpid(child, nullptr, WUNTRACED);
  const auto process = ProcessJournal::open(journal.path() + "/" + list_directory(journal.path()).at(0));
  while (!process->read().empty()) {
  }
  kill(child, SIGCONT);
  waitpid(child, nullptr, 0);
  Reading reading;
  reading.add(process->read_epilogue().bytes());
  EXPECT_FALSE(reading.claims_complete);
  EXPECT_TRUE(replay(journal.path()).claims_complete);
}

TEST(Journal, ReadingABacklogDoesNotDelayTheEndOfAProcess) {
  const Scratch journal;
  const auto process = ProcessJournal::open(write_faults(journal.path(), 10'000));
  process->read();
  const int64_t seen_ns = now_ns();
  while (!process->read().empty()) {
  }
  process->write_epilogue();
  int64_t end_ns = INT64_MAX;
  for_each_record(process->write_ending(0).bytes(),
                  [&](View view) { end_ns = view.as<ProcessEnd>()->end_ns; });
  EXPECT_LE(end_ns, seen_ns);
}

TEST(Journal, ALongRunsSegmentsAreCompressedOrDeletedOnceRead) {
  constexpr size_t kFaults = 160;
  for (const uint64_t most_kept_bytes : {UINT64_MAX, uint64_t{0}}) {
    const Scratch journal;
    const std::string folder = write_faults(journal.path(), kFaults, 1'000'000);
    Reading live;
    JournalFollower follower(journal.path(), sink_into(live), most_kept_bytes);
    follower.finish(Program());
    EXPECT_EQ(live.addresses, first_numbers(kFaults));
    EXPECT_FALSE(std::filesystem::exists(segment_path(folder, 35)));
    const Reading later = replay(journal.path());
    EXPECT_EQ(later.lost.has_value(), most_kept_bytes == 0);
    EXPECT_EQ(later.addresses.size() == kFaults, most_kept_bytes > 0);
  }
}

TEST(Journal, PastAFileSizeLimitEveryRecordIsCounted) {
  constexpr size_t kFaults = 5'000;
  const Scratch journal;
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{100'000, usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  write_faults(journal.path(), kFaults);
  setrlimit(RLIMIT_FSIZE, &usual);
  const Reading reading = replay(journal.path());
  EXPECT_FALSE(reading.claims_complete);
  EXPECT_EQ(reading.addresses.size() + (reading.lost.value() + 1) / 2, kFaults);
}

TEST(Journal, RecordsOfANewerVersionAreSkipped) {
  Buffer records;
  const Header unknown{0, std::tuple_size_v<AllRecords>};
  records.append(std::as_bytes(std::span(&unknown, 1)));
  records.add(CpuFault{});
  int visited = 0;
  for_each_record(records.bytes(), [&](View view) { view.visit([&](const auto&...) { ++visited; }); });
  EXPECT_EQ(visited, 1);
}

}  // namespace
}  // namespace uvmprof::run

// The input is one process's records, as a segment holds them.
#include <random>

#include "fuzz/fuzz.hpp"
#include "fuzz/pipeline.hpp"
#include "record/journal_writer.hpp"
#include "run/journal_follower.hpp"

using namespace uvmprof;

namespace {

void append(std::string& text, std::span<const std::byte> bytes) {
  text.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

void write_journal(const std::string& journal, std::span<const std::byte> records) {
  const std::string folder = journal + "/" + record::JournalWriter::create(journal)->name();
  const record::SegmentHeader header{record::kJournalMagic, static_cast<uint32_t>(records.size())};
  std::string segment;
  append(segment, std::as_bytes(std::span(&header, 1)));
  append(segment, records);
  run::replace_file(record::segment_path(folder, 0), std::as_bytes(std::span(segment)));
}

// Sets an aligned field to an extreme, to a near value, or to a field of another record.
template <typename Field>
void change_field(std::string& record, const std::string& other, std::mt19937& chance) {
  const size_t fields = (record.size() - sizeof(record::Header)) / sizeof(Field);
  if (fields == 0) return;
  char* place = &record[sizeof(record::Header) + chance() % fields * sizeof(Field)];
  Field value = 0;
  Field borrowed = 0;
  std::memcpy(&value, place, sizeof value);
  std::memcpy(&borrowed, &other[chance() % (other.size() / sizeof value) * sizeof value], sizeof value);
  const auto bit = static_cast<Field>(Field{1} << chance() % (8 * sizeof value));
  const Field top = std::numeric_limits<Field>::max();
  const uint64_t choices[] = {
      0, 1, top, top / 2U, top / 2U + 1U, bit, uint64_t{value} + bit, uint64_t{value} - bit, borrowed};
  value = static_cast<Field>(choices[chance() % std::size(choices)]);
  std::memcpy(place, &value, sizeof value);
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> processes;
  run::replay_journal(
      UVMPROF_SOURCE_DIR "/tests/journal/format-1/journal",
      {[&] { return processes.emplace_back(), processes.size() - 1; },
       [&](size_t process, std::span<const std::byte> bytes) { append(processes[process], bytes); },
       [](size_t) {}});
  return processes;
}

// Changing bytes blindly would mostly break the framing, and the linker would see little.
size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  std::mt19937 chance(seed);
  std::map<uint32_t, std::vector<size_t>> by_type;
  std::vector<std::string> records;
  record::for_each_record(std::as_bytes(std::span(data, size)), [&](record::View view) {
    by_type[view.header().type].push_back(records.size());
    append(records.emplace_back(), view.encoded());
  });
  if (records.empty() || chance() % 32 == 0) return LLVMFuzzerMutate(data, size, most);
  // Rare types get as much attention as faults do.
  const auto pick = [&]() -> std::string& {
    const std::vector<size_t>& alike =
        std::next(by_type.begin(), static_cast<long>(chance() % by_type.size()))->second;
    return records[alike[chance() % alike.size()]];
  };
  std::string& record = pick();
  std::string& other = pick();
  switch (chance() % 10) {
    case 0: record.clear(); break;
    case 1: std::swap(record, other); break;
    case 2: record += other; break;
    case 3:
      record[offsetof(record::Header, type)] =
          static_cast<char>(chance() % std::tuple_size_v<record::AllRecords>);
      break;
    case 4: change_field<uint8_t>(record, other, chance); break;
    case 5:
    case 6: change_field<uint32_t>(record, other, chance); break;
    default: change_field<uint64_t>(record, other, chance);
  }
  size = 0;
  for (const std::string& kept : records)
    size += kept.copy(reinterpret_cast<char*>(data) + size, most - size);
  return size;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const test::Scratch journal;
  write_journal(journal.path(), std::as_bytes(std::span(data, size)));
  test::make_profile([&](analysis::ProfileBuilder& builder) {
    run::replay_journal(journal.path(), {[&] { return builder.add_process(); },
                                         [&](size_t process, std::span<const std::byte> bytes) {
                                           builder.feed(process, bytes);
                                         },
                                         [&](size_t process) { builder.end_process(process); }});
  });
  return 0;
}

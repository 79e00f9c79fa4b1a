// Records whose writer had shorter or longer structs than the reader.
#include <gtest/gtest.h>

#include "record/encoding.hpp"

namespace uvmprof::record {
namespace {

// As a later release might define them.
struct GrownFault {
  CpuFault fault;
  uint64_t added;
};

struct GrownStack {
  using Tail = uint64_t;
  static constexpr uint32_t kFirstBytes = Stack::kFirstBytes;
  Stack stack;
  uint64_t added;
};

}  // namespace

template <>
constexpr uint16_t kType<GrownFault> = kType<CpuFault>;
template <>
constexpr uint16_t kType<GrownStack> = kType<Stack>;

namespace {

constexpr CpuFault kFault{.time_ns = 1, .address = 2, .pc = 3, .thread = 4, .access = Access::write};
constexpr Stack kStack{.id = StackId{7}};
constexpr std::array<uint64_t, 3> kFrames{10, 20, 30};

template <typename... Parts>
Buffer encoded(const Parts&... parts) {
  Buffer records;
  records.add(parts...);
  return records;
}

std::vector<std::byte> bytes_of(const Buffer& records) {
  return {records.bytes().begin(), records.bytes().end()};
}

// What a reader is given, which must also keep its place for the record that follows.
std::vector<std::byte> as_read(Buffer records) {
  records.add(PossibleWait{9});
  Buffer seen;
  EXPECT_EQ(for_each_record(records.bytes(), [&](View view) { seen.append(view.encoded()); }),
            records.size());
  const View first(seen.bytes().data());
  EXPECT_EQ(View(seen.bytes().data() + first.encoded().size()).as<PossibleWait>()->time_ns, 9);
  return {first.encoded().begin(), first.encoded().end()};
}

// Only the start of the struct, followed by padding that is not zero.
template <typename Record>
Buffer cut_to(uint32_t bytes, const Record& record) {
  const Header header{bytes, kType<Record>};
  Buffer records;
  records.append(std::as_bytes(std::span(&header, 1)));
  records.append(std::as_bytes(std::span(&record, 1)).first(encoded_bytes(bytes) - sizeof header));
  return records;
}

TEST(Growth, TheFieldsThatAShortRecordLacksAreZero) {
  EXPECT_EQ(as_read(cut_to(offsetof(CpuFault, thread), kFault)),
            bytes_of(encoded(CpuFault{.time_ns = 1, .address = 2, .pc = 3})));
  EXPECT_EQ(as_read(cut_to(offsetof(Context, device), Context{5, 6})), bytes_of(encoded(Context{5, 0})));
}

TEST(Growth, AShortRecordHasNoTail) {
  EXPECT_EQ(as_read(cut_to(offsetof(Launch, graph), Launch{.time_ns = 1, .thread = 2, .graph = 3})),
            bytes_of(encoded(Launch{.time_ns = 1, .thread = 2})));
}

TEST(Growth, TheFieldsThatALongRecordAddsAreDropped) {
  EXPECT_EQ(as_read(encoded(GrownFault{kFault, 99})), bytes_of(encoded(kFault)));
}

TEST(Growth, AddedFieldsAreNotTakenForTheTail) {
  EXPECT_EQ(as_read(encoded(GrownStack{kStack, 99}, kFrames)), bytes_of(encoded(kStack, kFrames)));
}

TEST(Growth, ALaterReaderDoesNotTakeTheTailForItsAddedFields) {
  const Buffer today = encoded(kStack, kFrames);
  EXPECT_EQ(resized(View(today.bytes().data()), kLayout<GrownStack>),
            bytes_of(encoded(GrownStack{kStack, 0}, kFrames)));
}

TEST(Growth, AnEmptyRecordStaysUnreadable) {
  const std::vector<std::byte> empty = as_read(cut_to(0, kFault));
  EXPECT_FALSE(View(empty.data()).visit([](const auto&...) {}));
}

}  // namespace
}  // namespace uvmprof::record

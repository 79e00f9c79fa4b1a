// The fake driver's queue, read with neither a collector nor CUPTI.
#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include "base/error.hpp"
#include "fake_cuda.hpp"
#include "uvm/queue_reader.hpp"

namespace uvmprof::uvm {
namespace {

using namespace record;

constexpr size_t kBytes = 2 << 20;

struct Queue : testing::Test {
  Queue() { EXPECT_EQ(cudaMallocManaged(&data, kBytes), cudaSuccess); }

  // Copies of the descriptors, as another process would hold.
  QueueReader open_reader() {
    std::vector<int> numbers;
    for (const int descriptor : own_descriptors())
      numbers.push_back(copies.emplace_back(dup(descriptor)).get());
    return {numbers, bit(EventKind::gpu_fault) | bit(EventKind::migration),
            [this](const Buffer& more) { records.append(more.bytes()); }};
  }

  void move_to_gpu() const {
    fakeAccess(data, kBytes, 1);
    fakeLaunch("scale", nullptr, data, kBytes, 1);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  }

  template <typename Record>
  std::vector<Record> all() const {
    std::vector<Record> found;
    for_each_record(records.bytes(), [&](View view) {
      if (const auto* record = view.as<Record>()) found.push_back(*record);
    });
    return found;
  }

  void* data = nullptr;
  std::vector<FileDescriptor> copies;
  Buffer records;
};

TEST_F(Queue, GivesEachEventOnceAndTheDriversCounts) {
  QueueReader reader = open_reader();
  move_to_gpu();
  EXPECT_FALSE(reader.drain());
  reader.read_processors();

  uint64_t moved = 0;
  for (const Migration& migration : all<Migration>()) moved += migration.bytes;
  EXPECT_EQ(moved, kBytes);
  EXPECT_EQ(all<ByteCounters>().back(), (ByteCounters{.to_device = kBytes}));
  EXPECT_EQ(all<GpuFault>().at(0).processor, all<Processor>().at(0).index);
  EXPECT_TRUE(all<CpuFault>().empty());

  records.clear();
  reader.drain();
  reader.read_processors();
  reader.finish();
  EXPECT_TRUE(records.empty());
}

TEST_F(Queue, GivesNoEventsWhileTheWindowIsClosed) {
  QueueReader reader = open_reader();
  reader.set_window(false);
  move_to_gpu();
  reader.drain();
  EXPECT_TRUE(all<GpuFault>().empty());

  reader.set_window(true);
  move_to_gpu();
  reader.drain();
  EXPECT_FALSE(all<GpuFault>().empty());
}

TEST_F(Queue, CannotOpenWithoutDescriptors) { EXPECT_THROW(QueueReader({}, 0, {}), Error); }

}  // namespace
}  // namespace uvmprof::uvm

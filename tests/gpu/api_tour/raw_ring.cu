// Prints the bytes that the driver wrote into the collector's ring, for tests/recordings/ring_test.cpp.
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <thread>

#include "tour.cuh"

// The larger of the collector's two.
static std::filesystem::path paging_ring() {
  std::filesystem::path ring;
  for (const auto& file : std::filesystem::directory_iterator("/proc/self/fd")) {
    const bool is_ring = std::filesystem::read_symlink(file).string().find("/memfd:uvmprof-ring") == 0;
    if (is_ring && (ring.empty() || file.file_size() > std::filesystem::file_size(ring))) ring = file;
  }
  return ring;
}

void raw_ring() {
  int* buffer = host_buffer();
  touch<130><<<blocks, threads>>>(buffer, buffer_ints, 0);
  synchronize();
  expect_all(buffer, buffer_ints, 1);
  check(prefetch(buffer, buffer_bytes, gpu));
  synchronize();
  std::this_thread::sleep_for(std::chrono::milliseconds(100));  // for the deferred events
  truth_value("address", number(buffer));
  truth_value("thread", getpid());

  // Each line is an offset and eight words that are not all zero.
  std::ifstream ring(paging_ring(), std::ios::binary);
  uint64_t words[8];
  for (size_t offset = 0; ring.read(reinterpret_cast<char*>(words), sizeof words); offset += sizeof words) {
    if (std::count(words, words + 8, 0) == 8) continue;
    std::printf("ring %zx", offset);
    for (const uint64_t word : words) std::printf(" %lx", word);
    std::printf("\n");
  }
}

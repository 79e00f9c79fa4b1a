// The state of the pages, and the driver's rules for moving them. The caller holds `mutex`.
#pragma once

#include <bitset>
#include <map>
#include <mutex>
#include <optional>

#include "cuda/events.hpp"
#include "fake_cuda.hpp"

namespace fake {

inline constexpr size_t kBlockPages = kBlockBytes / kPageBytes;
using Pages = std::bitset<kBlockPages>;

// Sets of processors are bit masks.
struct Page {
  uint8_t resident = 0;
  uint8_t mapped_remotely = 0;
  uint8_t accessed_by = 0;
  std::optional<Processor> preferred;
  bool read_mostly = false;
  bool broken = false;
  uint8_t quick_moves = 0;
  int64_t moved_ns = 0;

  bool allows(Processor processor, Access access) const;
};

struct Block {
  uint64_t address;
  bool is_host_memory;  // reached through HMM
  std::array<Page, kBlockPages> pages;
  std::map<Processor, int64_t> arrived_ns;  // on each GPU that holds any of it
};

struct Residency {
  std::mutex mutex;
  std::map<uint64_t, Block> blocks;
  FakeTotals totals{};
  uint64_t populated_bytes = 0;
  int64_t copies_end_ns = 0;

  Block* block_at(uint64_t address);
  Page* page_at(uint64_t address);

  // Gives `to` the faulted pages and their speculated neighbours. False if memory has run out.
  bool service(Block& block, Processor to, Pages faulted, Access access);

  // Pages outside `asked` go as speculation.
  void move(Block& block, Processor to, const Pages& pages, const Pages& asked, Cause cause, Access access);

 private:
  void make_room(Processor gpu, const Block& arriving);
  void copy(Event run);
};

}  // namespace fake

// Where each page was last seen, and its mover: what last took it from the host.
//
// The driver fills and discards pages without an event, so `unseen` means only that nothing was reported.
// Past kMostBlocks, new blocks are not followed, and faults on them get no launch.
#pragma once

#include <unordered_map>

#include "analysis/link/attribution.hpp"

namespace uvmprof::analysis {

enum class Side : uint8_t { unseen, host, gpu, evicted };

class Residency {
 public:
  Side side(uint64_t address) const;

  // Returns how many of the bytes had been evicted. With no mover, the pages keep their last one.
  uint64_t move(AddressRange range, Side side, const AttributionPtr& mover = nullptr);

  // A prefetch fills the pages that exist nowhere yet, with no migration.
  void fill_unseen(AddressRange range, const AttributionPtr& mover);

  void forget(AddressRange range);
  void clear() {
    blocks_.clear();
    recent_ = {};
  }

  uint64_t untracked_moves() const { return untracked_moves_; }

  AttributionPtr mover(uint64_t address) const;
  // Whether nothing else has taken a page of its block since.
  bool is_latest_mover(uint64_t address) const;
  // Of the nearest taken page on each side, within the block.
  std::vector<AttributionPtr> neighbouring_movers(uint64_t address) const;

 private:
  struct Block {
    std::array<Side, kPagesPerBlock> sides{};
    std::array<uint16_t, kPagesPerBlock> moved_by{};  // an index into `movers`
    std::vector<AttributionPtr> movers{nullptr};

    uint16_t index_of(const AttributionPtr& mover);
  };

  Block* find_block(uint64_t number) const;
  const Block* find(uint64_t address) const { return find_block(block_of(address)); }
  // Null past the limit.
  Block* obtain(uint64_t number);

  mutable std::unordered_map<uint64_t, Block> blocks_;
  mutable std::pair<uint64_t, Block*> recent_{};
  uint64_t untracked_moves_ = 0;
};

}  // namespace uvmprof::analysis

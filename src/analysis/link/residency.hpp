// Where each page was last seen, and what last took it from the host.
//
// The driver fills and discards pages without an event, so `unseen` means only that nothing was reported.
#pragma once

#include <unordered_map>

#include "analysis/link/attribution.hpp"

namespace uvmprof::analysis {

enum class Side : uint8_t { unseen, host, gpu, evicted };

class Residency {
 public:
  Side side(uint64_t address) const;

  // Returns how many of the bytes had been evicted. With no taker, the pages keep their last one.
  uint64_t move(AddressRange range, Side side, const AttributionPtr& taker = nullptr);

  // A prefetch fills the pages that exist nowhere yet, with no migration.
  void fill_unseen(AddressRange range, const AttributionPtr& taker);

  void forget(AddressRange range);
  void clear() { blocks_.clear(); }

  uint64_t untracked_moves() const { return untracked_moves_; }

  AttributionPtr taker(uint64_t address) const;
  // Whether nothing else has taken a page of its block since.
  bool is_latest_taker(uint64_t address) const;
  // Of the nearest taken page on each side, within the block.
  std::vector<AttributionPtr> neighbouring_takers(uint64_t address) const;

 private:
  struct Block {
    std::array<Side, kPagesPerBlock> sides{};
    std::array<uint16_t, kPagesPerBlock> taken_by{};  // an index into `takers`
    std::vector<AttributionPtr> takers{nullptr};

    uint16_t index_of(const AttributionPtr& taker);
  };

  const Block* find(uint64_t address) const;

  // Calls `visit(block number, first page, end page)`.
  template <typename Visitor>
  static void for_each_block(AddressRange range, Visitor visit);

  std::unordered_map<uint64_t, Block> blocks_;
  uint64_t untracked_moves_ = 0;
};

}  // namespace uvmprof::analysis

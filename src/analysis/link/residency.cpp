#include "analysis/link/residency.hpp"

namespace uvmprof::analysis {
namespace {

constexpr size_t kMoversWorthPruning = 32;

}  // namespace

uint16_t Residency::Block::index_of(const AttributionPtr& mover) {
  if (movers.back() == mover) return static_cast<uint16_t>(movers.size() - 1);
  if (movers.size() == movers.capacity() && movers.size() >= kMoversWorthPruning) {
    // Drops those that no page refers to any more.
    std::vector<AttributionPtr> kept{nullptr};
    std::vector<uint16_t> renumbered(movers.size());
    for (uint16_t& index : moved_by) {
      if (index != 0 && renumbered[index] == 0) {
        renumbered[index] = static_cast<uint16_t>(kept.size());
        kept.push_back(std::move(movers[index]));
      }
      index = renumbered[index];
    }
    kept.reserve(std::max(kMoversWorthPruning, 2 * kept.size()));
    movers = std::move(kept);
  }
  movers.push_back(mover);
  return static_cast<uint16_t>(movers.size() - 1);
}

Residency::Block* Residency::find_block(uint64_t number) const {
  if (recent_.second != nullptr && recent_.first == number) return recent_.second;
  const auto found = blocks_.find(number);
  recent_ = {number, found == blocks_.end() ? nullptr : &found->second};
  return recent_.second;
}

Residency::Block* Residency::obtain(uint64_t number) {
  Block* block = find_block(number);
  return block != nullptr || blocks_.size() >= kMostBlocks ? block : &blocks_[number];
}

Side Residency::side(uint64_t address) const {
  const Block* block = find(address);
  return block == nullptr ? Side::unseen : block->sides[page_in_block(address)];
}

uint64_t Residency::move(AddressRange range, Side side, const AttributionPtr& mover) {
  uint64_t evicted_pages = 0;
  range.for_each_block([&](uint64_t number, size_t first, size_t end) {
    if (obtain(number) == nullptr) return void(++untracked_moves_);
    Block& block = *obtain(number);
    evicted_pages += std::count(&block.sides[first], block.sides.data() + end, Side::evicted);
    std::fill(&block.sides[first], block.sides.data() + end, side);
    if (mover) std::fill(&block.moved_by[first], block.moved_by.data() + end, block.index_of(mover));
  });
  return std::min(evicted_pages * kPageBytes, range.size());
}

void Residency::fill_unseen(AddressRange range, const AttributionPtr& mover) {
  range.for_each_block([&](uint64_t number, size_t first, size_t end) {
    if (obtain(number) == nullptr) return;
    Block& block = *obtain(number);
    if (std::count(&block.moved_by[first], block.moved_by.data() + end, 0) == 0) return;
    const uint16_t index = block.index_of(mover);
    for (size_t page = first; page < end; ++page) {
      if (block.moved_by[page] == 0 && block.sides[page] == Side::unseen) block.moved_by[page] = index;
    }
  });
}

void Residency::forget(AddressRange range) {
  range.for_each_block([&](uint64_t number, size_t first, size_t end) {
    const auto found = blocks_.find(number);
    if (found == blocks_.end()) return;
    if (end - first == kPagesPerBlock) {
      blocks_.erase(found);
      recent_ = {};
      return;
    }
    std::fill(&found->second.sides[first], found->second.sides.data() + end, Side::unseen);
    std::fill(&found->second.moved_by[first], found->second.moved_by.data() + end, 0);
  });
}

AttributionPtr Residency::mover(uint64_t address) const {
  const Block* block = find(address);
  return block == nullptr ? nullptr : block->movers[block->moved_by[page_in_block(address)]];
}

bool Residency::is_latest_mover(uint64_t address) const {
  const Block* block = find(address);
  return block != nullptr && block->movers[block->moved_by[page_in_block(address)]] == block->movers.back();
}

std::vector<AttributionPtr> Residency::neighbouring_movers(uint64_t address) const {
  std::vector<AttributionPtr> movers;
  const Block* block = find(address);
  if (block == nullptr) return movers;
  const auto was_moved = [](uint16_t index) { return index != 0; };
  const auto here = block->moved_by.begin() + static_cast<ptrdiff_t>(page_in_block(address));
  const auto above = std::find_if(here, block->moved_by.end(), was_moved);
  const auto below = std::find_if(std::make_reverse_iterator(here), block->moved_by.rend(), was_moved);
  if (below != block->moved_by.rend()) movers.push_back(block->movers[*below]);
  if (above != block->moved_by.end()) movers.push_back(block->movers[*above]);
  return movers;
}

}  // namespace uvmprof::analysis

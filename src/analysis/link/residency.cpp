#include "analysis/link/residency.hpp"

namespace uvmprof::analysis {
namespace {

// A terabyte: past that, new blocks are not followed, and faults on them get no launch.
constexpr size_t kMostBlocks = 1 << 19;
constexpr size_t kTakersWorthPruning = 32;

}  // namespace

template <typename Visitor>
void Residency::for_each_block(AddressRange range, Visitor visit) {
  if (range.start >= range.end) return;
  const uint64_t first = block_of(range.start);
  const uint64_t last = std::min<uint64_t>(block_of(range.end - 1), first + kMostBlocks);
  for (uint64_t block = first; block <= last; ++block) {
    visit(block, block == first ? page_in_block(range.start) : 0,
          block == last ? page_in_block(range.end - 1) + 1 : kPagesPerBlock);
  }
}

uint16_t Residency::Block::index_of(const AttributionPtr& taker) {
  if (takers.back() == taker) return static_cast<uint16_t>(takers.size() - 1);
  if (takers.size() == takers.capacity() && takers.size() >= kTakersWorthPruning) {
    // Drops those that no page refers to any more.
    std::vector<AttributionPtr> kept{nullptr};
    std::vector<uint16_t> renumbered(takers.size());
    for (uint16_t& index : taken_by) {
      if (index != 0 && renumbered[index] == 0) {
        renumbered[index] = static_cast<uint16_t>(kept.size());
        kept.push_back(std::move(takers[index]));
      }
      index = renumbered[index];
    }
    kept.reserve(std::max(kTakersWorthPruning, 2 * kept.size()));
    takers = std::move(kept);
  }
  takers.push_back(taker);
  return static_cast<uint16_t>(takers.size() - 1);
}

const Residency::Block* Residency::find(uint64_t address) const {
  const auto found = blocks_.find(block_of(address));
  return found == blocks_.end() ? nullptr : &found->second;
}

Side Residency::side(uint64_t address) const {
  const Block* block = find(address);
  return block == nullptr ? Side::unseen : block->sides[page_in_block(address)];
}

uint64_t Residency::move(AddressRange range, Side side, const AttributionPtr& taker) {
  uint64_t evicted_pages = 0;
  for_each_block(range, [&](uint64_t number, size_t first, size_t end) {
    if (blocks_.size() >= kMostBlocks && !blocks_.contains(number)) return void(++untracked_moves_);
    Block& block = blocks_[number];
    evicted_pages += std::count(&block.sides[first], block.sides.data() + end, Side::evicted);
    std::fill(&block.sides[first], block.sides.data() + end, side);
    if (taker) std::fill(&block.taken_by[first], block.taken_by.data() + end, block.index_of(taker));
  });
  return std::min(evicted_pages * kPageBytes, range.end - range.start);
}

void Residency::fill_unseen(AddressRange range, const AttributionPtr& taker) {
  for_each_block(range, [&](uint64_t number, size_t first, size_t end) {
    if (blocks_.size() >= kMostBlocks && !blocks_.contains(number)) return;
    Block& block = blocks_[number];
    if (std::count(&block.taken_by[first], block.taken_by.data() + end, 0) == 0) return;
    const uint16_t index = block.index_of(taker);
    for (size_t page = first; page < end; ++page) {
      if (block.taken_by[page] == 0 && block.sides[page] == Side::unseen) block.taken_by[page] = index;
    }
  });
}

void Residency::forget(AddressRange range) {
  for_each_block(range, [&](uint64_t number, size_t first, size_t end) {
    const auto found = blocks_.find(number);
    if (found == blocks_.end()) return;
    if (end - first == kPagesPerBlock) {
      blocks_.erase(found);
      return;
    }
    std::fill(&found->second.sides[first], found->second.sides.data() + end, Side::unseen);
    std::fill(&found->second.taken_by[first], found->second.taken_by.data() + end, 0);
  });
}

AttributionPtr Residency::taker(uint64_t address) const {
  const Block* block = find(address);
  return block == nullptr ? nullptr : block->takers[block->taken_by[page_in_block(address)]];
}

bool Residency::is_latest_taker(uint64_t address) const {
  const Block* block = find(address);
  return block != nullptr && block->takers[block->taken_by[page_in_block(address)]] == block->takers.back();
}

std::vector<AttributionPtr> Residency::neighbouring_takers(uint64_t address) const {
  std::vector<AttributionPtr> takers;
  const Block* block = find(address);
  if (block == nullptr) return takers;
  const auto is_taken = [](uint16_t index) { return index != 0; };
  const auto here = block->taken_by.begin() + static_cast<ptrdiff_t>(page_in_block(address));
  const auto above = std::find_if(here, block->taken_by.end(), is_taken);
  const auto below = std::find_if(std::make_reverse_iterator(here), block->taken_by.rend(), is_taken);
  if (below != block->taken_by.rend()) takers.push_back(block->takers[*below]);
  if (above != block->taken_by.end()) takers.push_back(block->takers[*above]);
  return takers;
}

}  // namespace uvmprof::analysis

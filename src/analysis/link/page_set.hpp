#pragma once

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <map>

namespace uvmprof::analysis {

// The driver keeps state for each small page, and never moves or speculates across the edge of a block.
inline constexpr uint64_t kPageBytes = uint64_t{4} << 10;
inline constexpr uint64_t kBlockBytes = uint64_t{2} << 20;
inline constexpr size_t kPagesPerBlock = kBlockBytes / kPageBytes;

constexpr uint64_t block_of(uint64_t address) { return address / kBlockBytes; }
constexpr size_t page_in_block(uint64_t address) { return address % kBlockBytes / kPageBytes; }

// From `start` up to `end`.
struct AddressRange {
  uint64_t start;
  uint64_t end;

  static AddressRange sized(uint64_t start, uint64_t bytes) {
    return {start, bytes > UINT64_MAX - start ? UINT64_MAX : start + bytes};
  }

  AddressRange rounded_out(uint64_t unit) const {
    return {start & ~(unit - 1), sized((end - 1) & ~(unit - 1), unit).end};
  }

  bool contains(uint64_t address) const { return address >= start && address < end; }
  bool overlaps(AddressRange other) const { return start < other.end && other.start < end; }
  void include(AddressRange other) {
    *this = start == end ? other : AddressRange{std::min(start, other.start), std::max(end, other.end)};
  }
};

class PageSet {
 public:
  // True if that took a new block.
  bool insert(uint64_t address) {
    const auto [block, is_new] = blocks_.try_emplace(block_of(address));
    block->second.set(page_in_block(address));
    return is_new;
  }

  void merge(const PageSet& other) {
    for (const auto& [block, pages] : other.blocks_) blocks_[block] |= pages;
  }

  int64_t size() const {
    size_t count = 0;
    for (const auto& [block, pages] : blocks_) count += pages.count();
    return static_cast<int64_t>(count);
  }

  // Calls `visit(address)` for each page in both sets, in order.
  template <typename Visitor>
  void for_each_shared(const PageSet& other, Visitor visit) const {
    for (const auto& [block, pages] : blocks_) {
      const auto theirs = other.blocks_.find(block);
      if (theirs == other.blocks_.end()) continue;
      std::bitset<kPagesPerBlock> both = pages & theirs->second;
      for (size_t page = 0, left = both.count(); left > 0; ++page) {
        if (!both[page]) continue;
        visit(block * kBlockBytes + page * kPageBytes);
        --left;
      }
    }
  }

 private:
  std::map<uint64_t, std::bitset<kPagesPerBlock>> blocks_;
};

}  // namespace uvmprof::analysis

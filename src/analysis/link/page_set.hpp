#pragma once

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <map>

#include "base/pages.hpp"

namespace uvmprof::analysis {

inline constexpr size_t kPagesPerBlock = kBlockBytes / kPageBytes;
// A terabyte.
inline constexpr size_t kMostBlocks = 1 << 19;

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

  uint64_t size() const { return end - start; }
  bool contains(uint64_t address) const { return address >= start && address < end; }
  bool overlaps(AddressRange other) const { return start < other.end && other.start < end; }
  AddressRange within(AddressRange other) const {
    return {std::max(start, other.start), std::min(end, other.end)};
  }
  void include(AddressRange other) {
    *this = start == end ? other : AddressRange{std::min(start, other.start), std::max(end, other.end)};
  }

  // Calls `visit(block number, first page, end page)`.
  template <typename Visitor>
  void for_each_block(Visitor visit) const {
    if (start >= end) return;
    const uint64_t first = block_of(start);
    const uint64_t last = std::min<uint64_t>(block_of(end - 1), first + kMostBlocks);
    for (uint64_t block = first; block <= last; ++block)
      visit(block, block == first ? page_in_block(start) : 0,
            block == last ? page_in_block(end - 1) + 1 : kPagesPerBlock);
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

  void insert(AddressRange range) {
    range.for_each_block(
        [&](uint64_t block, size_t first, size_t end) { blocks_[block] |= pages(first, end); });
  }

  // Takes the range's pages out, and returns those that were in the set.
  PageSet extract(AddressRange range) {
    PageSet found;
    range.for_each_block([&](uint64_t number, size_t first, size_t end) {
      const auto block = blocks_.find(number);
      if (block == blocks_.end()) return;
      block->second ^= found.blocks_[number] = block->second & pages(first, end);
    });
    return found;
  }

  void merge(const PageSet& other) {
    for (const auto& [block, pages] : other.blocks_) blocks_[block] |= pages;
  }

  int64_t count_missing_from(const PageSet& other) const {
    size_t count = 0;
    for (const auto& [block, pages] : blocks_) {
      const auto theirs = other.blocks_.find(block);
      count += (theirs == other.blocks_.end() ? pages : pages & ~theirs->second).count();
    }
    return static_cast<int64_t>(count);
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
      const Pages both = pages & theirs->second;
      for (size_t page = 0, left = both.count(); left > 0; ++page) {
        if (!both[page]) continue;
        visit(block * kBlockBytes + page * kPageBytes);
        --left;
      }
    }
  }

 private:
  using Pages = std::bitset<kPagesPerBlock>;

  static Pages pages(size_t first, size_t end) {
    return ~Pages() >> (kPagesPerBlock - (end - first)) << first;
  }

  std::map<uint64_t, Pages> blocks_;
};

}  // namespace uvmprof::analysis

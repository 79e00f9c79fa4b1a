// The memory of each accuracy class, and the regions of it that a round's launches touch.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <random>
#include <vector>

#include "managed.hpp"

constexpr unsigned most_launches_per_round = 12;

// Unlike the standard distributions, it draws the same numbers with every standard library.
class Random {
 public:
  explicit Random(uint32_t seed) : engine_(seed) {}
  unsigned between(unsigned low, unsigned high) { return low + engine_() % (high - low + 1); }
  bool percent(unsigned chance) { return between(1, 100) <= chance; }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[between(0, i - 1)]);
  }

 private:
  std::mt19937 engine_;
};

struct Allocation {
  int* data = nullptr;
  size_t bytes = 0;
  // How many allocations had this address before.
  int nth = 0;
};

// No two regions of a round share a page.
struct Region {
  Allocation allocation;
  int* data;
  size_t bytes;
};

enum class Layout { separate_buffers, parts_of_a_buffer, blocks_of_a_pool, shared_pages };

class Memory {
 public:
  Memory(Layout layout, Random& random) : layout_(layout), random_(random), allocations_(allocation_count()) {
    for (Allocation& allocation : allocations_) allocation = allocate();
  }

  // Frees and replaces some allocations, so that addresses are reused, and picks up to `count` regions.
  std::vector<Region> next_round(unsigned count) {
    for (Allocation& allocation : allocations_) {
      if (random_.between(1, rounds_per_life()) != 1) continue;
      guarded_free(allocation.data);
      allocation = allocate();
    }
    std::vector<Region> regions = allocations_.size() == 1 ? carve(count) : whole_allocations();
    random_.shuffle(regions);
    if (regions.size() > count) regions.resize(count);
    return regions;
  }

 private:
  static constexpr unsigned most_pages = 768;

  static uintptr_t page_of(const int* data) { return reinterpret_cast<uintptr_t>(data) / page_bytes; }

  size_t allocation_count() const {
    if (layout_ == Layout::shared_pages) return 4096;
    return layout_ == Layout::separate_buffers ? most_launches_per_round + 2 : 1;
  }

  unsigned rounds_per_life() const {
    return layout_ == Layout::shared_pages || layout_ == Layout::blocks_of_a_pool ? 200 : 6;
  }

  // From a few pages, which share a driver block with their neighbours, to more than a block.
  size_t random_pages() { return random_.between(4, random_.percent(40) ? 64 : most_pages); }

  Allocation allocate() {
    Allocation allocation;
    if (layout_ == Layout::shared_pages) {
      allocation.bytes = random_.between(16, 128) * sizeof(int);
    } else if (layout_ == Layout::separate_buffers) {
      allocation.bytes = random_pages() * page_bytes;
    } else {
      allocation.bytes = (most_launches_per_round + 1) * (most_pages + 64) * page_bytes;
    }
    guarded_malloc_managed(&allocation.data, allocation.bytes);
    allocation.nth = uses_of_address_[allocation.data]++;
    return allocation;
  }

  // Parts lie end to end. A pool's blocks have gaps between them.
  std::vector<Region> carve(unsigned count) {
    const Allocation& whole = allocations_.front();
    int* next = reinterpret_cast<int*>(page_of(whole.data + ints_per_page - 1) * page_bytes);
    std::vector<Region> regions;
    while (regions.size() < count) {
      if (layout_ == Layout::blocks_of_a_pool) next += random_.between(0, 64) * ints_per_page;
      regions.push_back({whole, next, random_pages() * page_bytes});
      next += regions.back().bytes / sizeof(int);
    }
    return regions;
  }

  // As many allocations as can be had without two on one page.
  std::vector<Region> whole_allocations() {
    std::vector<Allocation> shuffled = allocations_;
    random_.shuffle(shuffled);
    std::vector<Region> regions;
    for (const Allocation& allocation : shuffled) {
      const Region region{allocation, allocation.data, allocation.bytes};
      const auto shares_a_page = [&](const Region& other) {
        return page_of(region.data) <= last_page_of(other) && page_of(other.data) <= last_page_of(region);
      };
      if (std::none_of(regions.begin(), regions.end(), shares_a_page)) regions.push_back(region);
      if (regions.size() == most_launches_per_round) break;
    }
    return regions;
  }

  static uintptr_t last_page_of(const Region& region) {
    return page_of(region.data + region.bytes / sizeof(int) - 1);
  }

  Layout layout_;
  Random& random_;
  std::map<const int*, int> uses_of_address_;
  std::vector<Allocation> allocations_;
};

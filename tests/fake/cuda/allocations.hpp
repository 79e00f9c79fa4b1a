// CUDA's address space. The host can really use managed and pinned memory, and really faults on the rest.
#pragma once

#include <optional>
#include <vector>

#include "cuda/paging.hpp"

namespace fake {

enum class Memory { managed, device, pinned };

struct Allocation {
  Range range;
  Memory kind;
  uint32_t context;
  bool attached_globally = true;
};

// At the lowest address that fits, so a freed one is reused at once. 0 if there is no room.
uint64_t allocate(Memory kind, uint64_t bytes, uint32_t context);
bool release(uint64_t address);
void attach(uint64_t address, bool globally);

std::optional<Allocation> allocation_at(uint64_t address);
std::vector<Allocation> all_allocations();

// In the range that CUDA has reserved, whether or not it is in use.
bool is_cuda_address(uint64_t address);

// Device or pinned memory, on which a GPU never faults.
bool is_always_mapped(uint64_t address);

}  // namespace fake

#include "cuda/allocations.hpp"

#include <sys/mman.h>

#include <atomic>
#include <map>
#include <mutex>

namespace fake {
namespace {

constexpr uint64_t kReservedBytes = uint64_t{32} << 30;
constexpr uint64_t kLargestSmallBytes = 1 << 20;
constexpr uint64_t kSmallAlignment = 512;

uint64_t round_up(uint64_t value, uint64_t unit) { return (value + unit - 1) & -unit; }

uint64_t map_inaccessible(uint64_t address, uint64_t bytes, int flags) {
  return reinterpret_cast<uint64_t>(mmap(reinterpret_cast<void*>(address), bytes, PROT_NONE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0));
}

// Whole blocks: those of one large allocation, or one that small allocations share.
struct Region {
  Range range;
  Memory kind;
  bool shared;
};

struct AddressSpace {
  const uint64_t base = round_up(map_inaccessible(0, kReservedBytes + kBlockBytes, 0), kBlockBytes);
  // Read without the lock by the fault path, which holds another.
  std::vector<std::atomic<bool>> always_mapped = std::vector<std::atomic<bool>>(kReservedBytes / kBlockBytes);
  std::mutex mutex;
  std::map<uint64_t, Region> regions;
  std::map<uint64_t, Allocation> allocations;
  uint64_t device_bytes = 0;

  void set_mapped(const Region& region, bool mapped) {
    const auto [start, end] = region.range;
    if (region.kind == Memory::managed) {
      mapped ? add_managed_range(region.range) : remove_managed_range(region.range);
    } else {
      for (uint64_t block = start; block < end; block += kBlockBytes)
        always_mapped[(block - base) / kBlockBytes] = mapped;
    }
    if (region.kind == Memory::device) {
      device_bytes += mapped ? end - start : start - end;
    } else if (mapped) {
      mprotect(reinterpret_cast<void*>(start), end - start, PROT_READ | PROT_WRITE);
    } else {
      map_inaccessible(start, end - start, MAP_FIXED);
    }
  }
};

template <typename Taken>
uint64_t first_fit(const std::map<uint64_t, Taken>& taken, Range within, uint64_t bytes) {
  uint64_t start = within.start;
  for (auto next = taken.lower_bound(start); next != taken.end() && next->first < start + bytes; ++next) {
    start = round_up(next->second.range.end, kSmallAlignment);
  }
  return start + bytes <= within.end ? start : 0;
}

uint64_t find_room(AddressSpace& space, Memory kind, uint64_t bytes) {
  const bool small = bytes <= kLargestSmallBytes;
  for (const auto& [start, region] : space.regions) {
    if (!small || !region.shared || region.kind != kind) continue;
    if (const uint64_t address = first_fit(space.allocations, region.range, bytes)) return address;
  }
  bytes = round_up(bytes, kBlockBytes);
  const uint64_t start = first_fit(space.regions, {space.base, space.base + kReservedBytes}, bytes);
  const uint64_t gpu_bytes = static_cast<uint64_t>(settings().gpu_mib) << 20;
  if (start == 0 || (kind == Memory::device && space.device_bytes + bytes > gpu_bytes)) return 0;
  space.set_mapped(space.regions[start] = {{start, start + bytes}, kind, small}, true);
  return start;
}

}  // namespace

uint64_t allocate(Memory kind, uint64_t bytes, uint32_t context) {
  AddressSpace& space = instance<AddressSpace>();
  const std::lock_guard lock(space.mutex);
  const uint64_t address = bytes > kReservedBytes ? 0 : find_room(space, kind, bytes);
  if (address != 0) space.allocations[address] = {{address, address + bytes}, kind, context};
  return address;
}

bool release(uint64_t address) {
  AddressSpace& space = instance<AddressSpace>();
  const std::lock_guard lock(space.mutex);
  if (space.allocations.erase(address) == 0) return false;
  const Region region = std::prev(space.regions.upper_bound(address))->second;
  if (space.allocations.lower_bound(region.range.start) == space.allocations.lower_bound(region.range.end)) {
    space.set_mapped(region, false);
    space.regions.erase(region.range.start);
  }
  return true;
}

void attach(uint64_t address, bool globally) {
  AddressSpace& space = instance<AddressSpace>();
  const std::lock_guard lock(space.mutex);
  if (space.allocations.contains(address)) space.allocations[address].attached_globally = globally;
}

std::optional<Allocation> allocation_at(uint64_t address) {
  AddressSpace& space = instance<AddressSpace>();
  const std::lock_guard lock(space.mutex);
  const auto after = space.allocations.upper_bound(address);
  if (after == space.allocations.begin() || std::prev(after)->second.range.end <= address)
    return std::nullopt;
  return std::prev(after)->second;
}

std::vector<Allocation> all_allocations() {
  AddressSpace& space = instance<AddressSpace>();
  const std::lock_guard lock(space.mutex);
  std::vector<Allocation> all;
  for (const auto& [address, allocation] : space.allocations) all.push_back(allocation);
  return all;
}

bool is_cuda_address(uint64_t address) { return address - instance<AddressSpace>().base < kReservedBytes; }

bool is_always_mapped(uint64_t address) {
  const AddressSpace& space = instance<AddressSpace>();
  return is_cuda_address(address) && space.always_mapped[(address - space.base) / kBlockBytes];
}

}  // namespace fake

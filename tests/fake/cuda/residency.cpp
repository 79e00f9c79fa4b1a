#include "cuda/residency.hpp"

#include <bit>

namespace fake {
namespace {

constexpr size_t kRegionPages = 16;
constexpr int64_t kBytesPerNs = 25;
constexpr uint8_t kMapForThrashing = 2;
constexpr uint8_t kMapForPolicy = 3;

uint8_t bit(Processor processor) { return static_cast<uint8_t>(1U << processor); }
Processor holder(const Page& page) { return static_cast<Processor>(std::countr_zero(page.resident)); }
Pages span(size_t first, size_t count) { return ~Pages() >> (kBlockPages - count) << first; }

// Each fault's 64 KiB region, then the largest aligned span around it that is more than 51% there.
Pages speculate(const Block& block, Processor to, const Pages& faulted) {
  Pages regions;
  Pages present;
  for (size_t index = 0; index < kBlockPages; ++index) {
    if (faulted[index]) regions |= span(index & -kRegionPages, kRegionPages);
    present[index] = (block.pages[index].resident & bit(to)) != 0;
  }
  Pages wanted = regions;
  for (size_t size = 2 * kRegionPages; size <= kBlockPages; size *= 2) {
    for (size_t first = 0; first < kBlockPages; first += size) {
      const Pages subtree = span(first, size);
      if ((subtree & faulted).any() && (subtree & (present | regions)).count() * 100 > size * 51)
        wanted |= subtree;
    }
  }
  return wanted;
}

bool is_thrashing(Page& page, Event event) {
  const bool quick = event.time_ns - page.moved_ns < settings().thrash_us * 1000;
  page.quick_moves = quick ? page.quick_moves + 1 : 0;
  if (page.quick_moves < 3) return false;
  for (const Type type : {Type::thrashing, Type::throttle_start, Type::throttle_end}) {
    event.type = type;
    event.time_ns = now_ns();
    emit(event);
  }
  return true;
}

bool stays_put(const Page& page, Processor to) {
  return to != kCpu && !page.read_mostly && page.preferred && page.resident == bit(*page.preferred);
}

}  // namespace

bool Page::allows(Processor processor, Access access) const {
  if (access == Access::write && std::popcount(resident) > 1) return false;
  // The CPU cannot map a GPU's memory.
  const uint8_t by_policy = resident == 0 || processor == kCpu ? 0 : accessed_by;
  return ((resident | mapped_remotely | by_policy) & bit(processor)) != 0;
}

Block* Residency::block_at(uint64_t address) {
  const auto found = blocks.find(address & -kBlockBytes);
  return found == blocks.end() ? nullptr : &found->second;
}

Page* Residency::page_at(uint64_t address) {
  Block* block = block_at(address);
  return block == nullptr ? nullptr : &block->pages[address % kBlockBytes / kPageBytes];
}

bool Residency::service(Block& block, Processor to, Pages faulted, Access access) {
  Pages wanted = block.is_host_memory ? faulted : speculate(block, to, faulted);
  uint64_t new_bytes = 0;
  for (size_t index = 0; index < kBlockPages; ++index) {
    Page& page = block.pages[index];
    if (wanted[index] && page.resident == 0) new_bytes += kPageBytes;
    if (!wanted[index] || page.resident == 0 || page.allows(to, access)) continue;
    Event map{.type = Type::remote_map,
              .processor = to,
              .source = holder(page),
              .address = block.address + index * kPageBytes,
              .bytes = kPageBytes,
              .time_ns = now_ns()};
    const bool thrashing = faulted[index] && to != kCpu && is_thrashing(page, map);
    if (!thrashing && !stays_put(page, to)) continue;
    wanted[index] = false;
    page.mapped_remotely |= bit(to);
    map.why = thrashing ? kMapForThrashing : kMapForPolicy;
    if (faulted[index]) emit(map);
  }
  if (populated_bytes + new_bytes > static_cast<uint64_t>(settings().managed_mib) << 20) return false;
  move(block, to, wanted, faulted, Cause::fault, access);
  return true;
}

void Residency::move(Block& block, Processor to, const Pages& pages, const Pages& asked, Cause cause,
                     Access access) {
  if (to != kCpu && pages.any()) {
    if (!block.arrived_ns.contains(to)) make_room(to, block);
    block.arrived_ns[to] = now_ns();
  }
  const int64_t moved_ns = now_ns();
  Event run{};
  for (size_t index = 0; index < kBlockPages; ++index) {
    if (!pages[index]) continue;
    Page& page = block.pages[index];
    const Event next{.type = Type::migration,
                     .processor = to,
                     .source = holder(page),
                     .why = static_cast<uint8_t>(asked[index] ? cause : Cause::speculation),
                     .address = block.address + index * kPageBytes,
                     .time_ns = moved_ns};
    if (page.resident == 0) {
      populated_bytes += kPageBytes;  // a first touch copies nothing
    } else if ((page.resident & bit(to)) == 0) {
      if (next.address != run.address + run.bytes || next.source != run.source || next.why != run.why)
        copy(std::exchange(run, next));
      run.bytes += kPageBytes;
      page.moved_ns = moved_ns;
    }
    page.resident = bit(to) | (page.read_mostly && access == Access::read ? page.resident : 0);
    page.mapped_remotely = 0;
  }
  copy(run);
}

void Residency::copy(Event run) {
  if (run.bytes == 0) return;
  const int64_t copy_ns = settings().fault_us == 0 ? 0 : static_cast<int64_t>(run.bytes) / kBytesPerNs;
  run.end_ns = run.time_ns + copy_ns;
  copies_end_ns = std::max(copies_end_ns, run.time_ns) + copy_ns;
  uint64_t& total = run.source == kCpu      ? totals.host_to_device
                    : run.processor == kCpu ? totals.device_to_host
                                            : totals.device_to_device;
  total += run.bytes;
  if (run.why == static_cast<uint8_t>(Cause::eviction)) totals.evicted += run.bytes;
  emit(run);
}

// Evicts the block that arrived longest ago, however recently it was used.
void Residency::make_room(Processor gpu, const Block& arriving) {
  if (blocks.size() * kBlockBytes <= static_cast<uint64_t>(settings().gpu_mib) << 20) return;
  uint64_t used_bytes = kBlockBytes;
  Block* oldest = nullptr;
  for (auto& [address, block] : blocks) {
    if (!block.arrived_ns.contains(gpu) || &block == &arriving) continue;
    used_bytes += kBlockBytes;
    if (oldest == nullptr || block.arrived_ns[gpu] < oldest->arrived_ns[gpu]) oldest = &block;
  }
  if (oldest == nullptr || used_bytes <= static_cast<uint64_t>(settings().gpu_mib) << 20) return;
  Pages held;
  for (size_t index = 0; index < kBlockPages; ++index) held[index] = oldest->pages[index].resident & bit(gpu);
  move(*oldest, kCpu, held, held, Cause::eviction, Access::write);
  oldest->arrived_ns.erase(gpu);
}

}  // namespace fake

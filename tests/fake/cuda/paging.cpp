#include "cuda/paging.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "cuda/allocations.hpp"
#include "cuda/residency.hpp"

namespace fake {
namespace {

constexpr size_t kPagesFaultingAtOnce = 32;

// Concurrent kernels share it, so a batch can hold faults of several.
struct FaultBuffer {
  std::mutex servicing;
  std::map<uint64_t, Access> pending;  // guarded by the residency's mutex
  uint32_t batches = 0;
};

FaultBuffer& fault_buffer(Processor gpu, Client client) {
  return instance<std::array<std::array<FaultBuffer, 2>, 8>>()[gpu][client == Client::kernel];
}

void emit_entries(Residency& memory, Event fault) {
  const uint64_t entries = 1 + fault.address % kBlockBytes / kPageBytes * 7 % settings().duplicates;
  fault.type = Type::gpu_fault;
  fault.time_ns = now_ns();
  for (uint64_t entry = 0; entry < entries; ++entry) emit(fault);
  ++memory.totals.gpu_faults;
  memory.totals.gpu_entries += entries;
}

// The driver sees the fault, replays it to be sure, and sees it again before it gives up.
bool fail_gpu_access(Event fault, Fatal reason) {
  Residency& memory = instance<Residency>();
  FaultBuffer& buffer = fault_buffer(fault.processor, fault.client);
  const std::scoped_lock lock(buffer.servicing, memory.mutex);
  for (int pass = 0; pass < 2; ++pass) {
    fault.batch = ++buffer.batches;
    ++memory.totals.batches;
    emit_entries(memory, fault);
    fault.type = Type::replay;
    fault.time_ns = now_ns();
    emit(fault);
  }
  fault.type = Type::fatal_fault;
  fault.why = static_cast<uint8_t>(reason);
  emit(fault);
  return false;
}

// False if memory has run out.
bool service_batch(Processor gpu, Client client) {
  Residency& memory = instance<Residency>();
  FaultBuffer& buffer = fault_buffer(gpu, client);
  const std::lock_guard servicing(buffer.servicing);
  std::unique_lock lock(memory.mutex);
  if (buffer.pending.empty()) return true;
  Event event{.processor = gpu, .client = client, .batch = ++buffer.batches};
  ++memory.totals.batches;
  std::map<std::pair<uint64_t, Access>, Pages> by_block;
  for (const auto& [page, access] : std::exchange(buffer.pending, {})) {
    event.address = page;
    event.access = access;
    emit_entries(memory, event);
    by_block[{page & -kBlockBytes, access}].set(page % kBlockBytes / kPageBytes);
  }
  bool serviced = true;
  for (const auto& [key, pages] : by_block) {
    if (Block* block = memory.block_at(key.first)) serviced &= memory.service(*block, gpu, pages, key.second);
  }
  const int64_t done_ns = std::max(memory.copies_end_ns, now_ns() + settings().fault_us * 1000);
  lock.unlock();
  sleep_until(done_ns);
  event.type = Type::replay;
  event.time_ns = now_ns();
  emit(event);
  return serviced;
}

// Under HMM, whatever the host has mapped becomes managed when a GPU first meets it.
Page* adopt_host_page(Residency& memory, uint64_t address) {
  unsigned char in_core = 0;
  if (!settings().hmm || is_cuda_address(address) ||
      mincore(reinterpret_cast<void*>(address), kPageBytes, &in_core) != 0) {
    return nullptr;
  }
  Block& block = memory.blocks[address & -kBlockBytes] = {address & -kBlockBytes, true};
  block.pages.fill({.resident = 1 << kCpu});
  return memory.page_at(address);
}

// The access that the program is about to make then raises a real SIGBUS.
bool fail_cpu_access(Event fault, Fatal reason) {
  fault.type = Type::fatal_fault;
  fault.why = static_cast<uint8_t>(reason);
  fault.time_ns = now_ns();
  emit(fault);
  const int empty = memfd_create("unserviced", MFD_CLOEXEC);
  mmap(reinterpret_cast<void*>(fault.address), kPageBytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
       empty, 0);
  close(empty);
  return false;
}

}  // namespace

bool gpu_access(Processor gpu, Client client, Range range, Access access) {
  Residency& memory = instance<Residency>();
  Event fault{.processor = gpu, .access = access, .client = client, .address = range.start & -kPageBytes};
  for (;;) {
    std::unique_lock lock(memory.mutex);
    size_t faulting = 0;
    for (uint64_t address = fault.address; address < range.end && faulting < kPagesFaultingAtOnce;
         address += kPageBytes) {
      const Page* page = memory.page_at(address);
      if (page == nullptr && is_always_mapped(address)) continue;
      if (page == nullptr) page = adopt_host_page(memory, address);
      if (page != nullptr && !page->broken && page->allows(gpu, access)) continue;
      if (faulting == 0) fault.address = address;
      if (page == nullptr || page->broken) {
        if (faulting > 0) break;
        lock.unlock();
        return fail_gpu_access(fault, Fatal::invalid_address);
      }
      fault_buffer(gpu, client).pending[address] = access;
      ++faulting;
    }
    lock.unlock();
    if (faulting == 0) return true;
    if (!service_batch(gpu, client)) return fail_gpu_access(fault, Fatal::out_of_memory);
  }
}

bool cpu_access(Range range, Access access, uint64_t pc, bool gpu_owns_memory) {
  Residency& memory = instance<Residency>();
  for (uint64_t address = range.start & -kPageBytes; address < range.end; address += kPageBytes) {
    std::unique_lock lock(memory.mutex);
    const Page* page = memory.page_at(address);
    if (page == nullptr || (page->allows(kCpu, access) && !gpu_owns_memory)) continue;
    publish_deferred();
    const Event fault{
        .type = Type::cpu_fault, .access = access, .address = address, .pc = pc, .time_ns = now_ns()};
    emit(fault);
    ++memory.totals.cpu_faults;
    if (gpu_owns_memory) return fail_cpu_access(fault, Fatal::invalid_operation);
    if (!memory.service(*memory.block_at(address), kCpu, Pages().set(address % kBlockBytes / kPageBytes),
                        access))
      return fail_cpu_access(fault, Fatal::out_of_memory);
    const int64_t done_ns = std::max(memory.copies_end_ns, fault.time_ns + settings().fault_us * 1000);
    lock.unlock();
    sleep_until(done_ns);
  }
  return true;
}

void prefetch(Range range, Processor to) {
  Residency& memory = instance<Residency>();
  std::unique_lock lock(memory.mutex);
  for (uint64_t start = range.start & -kBlockBytes; start < range.end; start += kBlockBytes) {
    Pages pages;
    for (size_t index = 0; index < kBlockPages; ++index) {
      const uint64_t address = start + index * kPageBytes;
      pages[index] = address + kPageBytes > range.start && address < range.end;
    }
    if (Block* block = memory.block_at(start))
      memory.move(*block, to, pages, pages, Cause::user, Access::read);
  }
  const int64_t done_ns = memory.copies_end_ns;
  lock.unlock();
  sleep_until(done_ns);
}

void advise(Range range, CUmem_advise advice, Processor processor) {
  Residency& memory = instance<Residency>();
  const std::lock_guard lock(memory.mutex);
  for (uint64_t address = range.start & -kPageBytes; address < range.end; address += kPageBytes) {
    Page* page = memory.page_at(address);
    if (page == nullptr) continue;
    switch (advice) {
      case CU_MEM_ADVISE_SET_READ_MOSTLY: page->read_mostly = true; break;
      case CU_MEM_ADVISE_UNSET_READ_MOSTLY: page->read_mostly = false; break;
      case CU_MEM_ADVISE_SET_PREFERRED_LOCATION: page->preferred = processor; break;
      case CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION: page->preferred.reset(); break;
      case CU_MEM_ADVISE_SET_ACCESSED_BY: page->accessed_by |= 1 << processor; break;
      case CU_MEM_ADVISE_UNSET_ACCESSED_BY: page->accessed_by &= ~(1 << processor); break;
    }
  }
}

void add_managed_range(Range range) {
  Residency& memory = instance<Residency>();
  const std::lock_guard lock(memory.mutex);
  for (uint64_t start = range.start; start < range.end; start += kBlockBytes) memory.blocks[start] = {start};
}

void remove_managed_range(Range range) {
  Residency& memory = instance<Residency>();
  const std::lock_guard lock(memory.mutex);
  for (uint64_t start = range.start; start < range.end; start += kBlockBytes) {
    const auto block = memory.blocks.extract(start);
    for (const Page& page : block.mapped().pages)
      memory.populated_bytes -= page.resident != 0 ? kPageBytes : 0;
  }
}

}  // namespace fake

void fakeBreakPage(const void* page) {
  fake::Residency& memory = fake::instance<fake::Residency>();
  const std::lock_guard lock(memory.mutex);
  memory.page_at(reinterpret_cast<uint64_t>(page))->broken = true;
}

void fakeTotals(FakeTotals* totals) {
  fake::Residency& memory = fake::instance<fake::Residency>();
  const std::lock_guard lock(memory.mutex);
  *totals = memory.totals;
}

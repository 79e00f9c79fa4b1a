#include "collector/plt_patching.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>

namespace uvmprof::collector {
namespace {

void overwrite_slot(uint64_t slot, void* value, bool read_only) {
  const uint64_t page_bytes = getpagesize();
  void* page = reinterpret_cast<void*>(slot & ~(page_bytes - 1));
  if (read_only && mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0) return;
  std::atomic_ref(*reinterpret_cast<void**>(slot)).store(value);
  if (read_only) mprotect(page, page_bytes, PROT_READ);
}

#ifdef __x86_64__
constexpr uint32_t kAddressSlot = R_X86_64_GLOB_DAT;
#else
constexpr uint32_t kAddressSlot = R_AARCH64_GLOB_DAT;
#endif

using Replacements = std::map<uint64_t, void*>;  // by slot

// Code built with -fno-plt calls through the slot that also holds the function's address. Such a slot is
// dropped from `slots` if anything but a call or a jump refers to it.
void keep_only_called([[maybe_unused]] const dl_phdr_info& module, Replacements& slots) {
#ifdef __x86_64__
  for (const ElfW(Phdr) & segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    if ((segment.p_flags & PF_R) == 0) slots.clear();
    const auto* code = reinterpret_cast<const uint8_t*>(module.dlpi_addr + segment.p_vaddr);
    // An opcode, the byte that says "relative to the next instruction", and the distance.
    for (size_t at = 0; at + 6 <= segment.p_filesz && !slots.empty(); ++at) {
      if ((code[at + 1] & 0xc7) != 0x05) continue;
      int32_t distance = 0;
      std::memcpy(&distance, code + at + 2, sizeof distance);
      const bool transfers = code[at] == 0xff && (code[at + 1] == 0x15 || code[at + 1] == 0x25);
      if (!transfers) slots.erase(reinterpret_cast<uint64_t>(code + at + 6) + distance);
    }
  }
#else
  slots.clear();
#endif
}

// Changes only the slots that calls go through, so the functions' addresses still compare equal.
void redirect_module(const dl_phdr_info* info,
                     const std::function<void*(std::string_view name, const ElfW(Sym) &)>& replacement_for) {
  const uint64_t page_mask = ~(static_cast<uint64_t>(getpagesize()) - 1);
  uint64_t read_only_start = 0;
  uint64_t read_only_end = 0;
  std::map<int64_t, uint64_t> dynamic;
  for (const ElfW(Phdr) & segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
    const uint64_t start = info->dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_GNU_RELRO) {
      read_only_start = start & page_mask;
      read_only_end = (start + segment.p_memsz) & page_mask;
    }
    // glibc adds the load bias to the addresses in a writable dynamic section only.
    if (segment.p_type != PT_DYNAMIC || (segment.p_flags & PF_W) == 0) continue;
    for (const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(start); entry->d_tag != DT_NULL; ++entry) {
      dynamic[entry->d_tag] = entry->d_un.d_val;
    }
  }
  const auto* symbols = reinterpret_cast<const ElfW(Sym)*>(dynamic[DT_SYMTAB]);
  const auto* names = reinterpret_cast<const char*>(dynamic[DT_STRTAB]);
  Replacements slots;
  const auto choose = [&](int64_t table, int64_t size, bool only_address_slots) {
    for (const ElfW(Rela) & relocation :
         std::span(reinterpret_cast<const ElfW(Rela)*>(dynamic[table]), dynamic[size] / sizeof(ElfW(Rela)))) {
      if (only_address_slots && ELF64_R_TYPE(relocation.r_info) != kAddressSlot) continue;
      const ElfW(Sym)& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      if (void* replacement = replacement_for(names + symbol.st_name, symbol))
        slots[info->dlpi_addr + relocation.r_offset] = replacement;
    }
  };
  choose(DT_RELA, DT_RELASZ, true);
  keep_only_called(*info, slots);
  if (dynamic[DT_PLTREL] == DT_RELA) choose(DT_JMPREL, DT_PLTRELSZ, false);
  for (const auto& [slot, replacement] : slots)
    overwrite_slot(slot, replacement, slot >= read_only_start && slot < read_only_end);
}

template <typename Visit>
void for_each_module(Visit visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* state) {
        (*static_cast<Visit*>(state))(*info, info->dlpi_name);
        return 0;
      },
      &visit);
}

bool contains(const dl_phdr_info& module, uint64_t address) {
  return std::ranges::any_of(std::span(module.dlpi_phdr, module.dlpi_phnum), [&](const ElfW(Phdr) & segment) {
    return segment.p_type == PT_LOAD && address - module.dlpi_addr - segment.p_vaddr < segment.p_memsz;
  });
}

}  // namespace

void redirect_library_calls(ReplacementFor replacement_for) {
  // A non-zero value makes the program's stub the function's address, and ours would call back into it.
  const auto choose = [&](std::string_view name, const ElfW(Sym) & symbol) {
    return symbol.st_value == 0 ? replacement_for(name) : nullptr;
  };
  for_each_module([&](const dl_phdr_info& module, std::string_view path) {
    if (path.empty() || path.find("/libmpi") != path.npos || path.find("/libopen-pal") != path.npos ||
        path.find("/mca_") != path.npos)
      redirect_module(&module, choose);
  });
}

std::optional<dl_phdr_info> AwaitedLibrary::first_seen_in(std::span<const uint64_t> return_addresses) {
  if (was_seen_) return std::nullopt;
  std::optional<dl_phdr_info> running;
  for_each_module([&](const dl_phdr_info& module, std::string_view path) {
    if (path.ends_with(path_ending_) &&
        std::ranges::any_of(return_addresses, [&](uint64_t address) { return contains(module, address); }))
      running = module;
  });
  return running && !was_seen_.exchange(true) ? running : std::nullopt;
}

void redirect_call(const dl_phdr_info& library, const char* function, void* replacement, void*& original) {
  // Python loads libraries privately, so only this handle finds the function. It also keeps it loaded.
  void* handle = dlopen(library.dlpi_name, RTLD_LAZY | RTLD_NOLOAD);
  original = handle == nullptr ? nullptr : dlsym(handle, function);
  if (original == nullptr) {
    dlerror();  // or the program would find our failure there
    return;
  }
  redirect_module(&library, [&](std::string_view name, const ElfW(Sym) & /*symbol*/) {
    return name == function ? replacement : nullptr;
  });
}

}  // namespace uvmprof::collector

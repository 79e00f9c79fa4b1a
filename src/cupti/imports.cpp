#include "cupti/imports.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <map>
#include <span>

namespace uvmprof::cupti {
namespace {

void overwrite_slot(uint64_t slot, void* value, bool read_only) {
  const uint64_t page_bytes = getpagesize();
  void* page = reinterpret_cast<void*>(slot & ~(page_bytes - 1));
  if (read_only && mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0) return;
  std::atomic_ref(*reinterpret_cast<void**>(slot)).store(value);
  if (read_only) mprotect(page, page_bytes, PROT_READ);
}

// Changes only the slots that calls go through, so the functions' addresses still compare equal.
int redirect_module(dl_phdr_info* info, size_t /*size*/, void* state) {
  const std::string_view path = info->dlpi_name;
  if (!path.empty() && path.find("/libmpi") == path.npos && path.find("/libopen-pal") == path.npos &&
      path.find("/mca_") == path.npos)
    return 0;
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
  if (dynamic[DT_PLTREL] != DT_RELA) return 0;
  const auto* symbols = reinterpret_cast<const ElfW(Sym)*>(dynamic[DT_SYMTAB]);
  const auto* names = reinterpret_cast<const char*>(dynamic[DT_STRTAB]);
  const std::span relocations(reinterpret_cast<const ElfW(Rela)*>(dynamic[DT_JMPREL]),
                              dynamic[DT_PLTRELSZ] / sizeof(ElfW(Rela)));
  for (const ElfW(Rela) & relocation : relocations) {
    const ElfW(Sym)& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
    void* replacement = (*static_cast<ReplacementFor*>(state))(names + symbol.st_name);
    // A non-zero value makes the program's stub the function's address, and ours would call back into it.
    if (replacement == nullptr || symbol.st_value != 0) continue;
    const uint64_t slot = info->dlpi_addr + relocation.r_offset;
    overwrite_slot(slot, replacement, slot >= read_only_start && slot < read_only_end);
  }
  return 0;
}

}  // namespace

void redirect_imports(ReplacementFor replacement_for) { dl_iterate_phdr(redirect_module, &replacement_for); }

}  // namespace uvmprof::cupti

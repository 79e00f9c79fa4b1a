#include "symbols/elf_file.hpp"

#include <elfutils/libdwelf.h>
#include <fmt/format.h>
#include <gelf.h>
#include <zlib.h>

#include <algorithm>

namespace uvmprof::symbols {
namespace {

constexpr std::string_view kSystemDebugFolder = "/usr/lib/debug";

Elf_Scn* find_section(Elf* elf, std::string_view wanted, GElf_Shdr& header) {
  size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return nullptr;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type == SHT_NOBITS) continue;
    const char* name = elf_strptr(elf, names, header.sh_name);
    if (name != nullptr && name == wanted) return section;
  }
  return nullptr;
}

}  // namespace

std::optional<ElfFile> ElfFile::open(const std::string& path, std::string_view build_id) {
  std::optional<RegularFile> opened = open_regular_file(path);
  if (!opened || elf_version(EV_CURRENT) == EV_NONE) return std::nullopt;
  ElfFile file;
  file.path_ = path;
  file.file_ = std::move(*opened);
  file.elf_.reset(elf_begin(file.file_.fd.get(), ELF_C_READ_MMAP, nullptr));
  if (elf_kind(file.get()) != ELF_K_ELF) return std::nullopt;
  if (!build_id.empty() && file.build_id() != build_id) return std::nullopt;
  return file;
}

std::string ElfFile::build_id() const {
  const void* note = nullptr;
  const ssize_t length = dwelf_elf_gnu_build_id(get(), &note);
  std::string hex;
  for (ssize_t index = 0; index < length; ++index) {
    hex += fmt::format("{:02x}", static_cast<const uint8_t*>(note)[index]);
  }
  return hex;
}

Section ElfFile::section(std::string_view name) const {
  GElf_Shdr header{};
  const Elf_Data* data = elf_rawdata(find_section(get(), name, header), nullptr);
  if (data == nullptr || data->d_buf == nullptr) return {};
  return {header.sh_addr, {static_cast<const char*>(data->d_buf), data->d_size}};
}

std::optional<ElfFile> ElfFile::separate_debug_file() const {
  const std::string id = build_id();
  std::vector<std::string> candidates;
  if (id.size() > 2) {
    candidates.push_back(
        fmt::format("{}/.build-id/{}/{}.debug", kSystemDebugFolder, id.substr(0, 2), id.substr(2)));
  }
  GElf_Word checksum = 0;
  if (const char* link = dwelf_elf_gnu_debuglink(get(), &checksum)) {
    const std::string folder = path_.substr(0, path_.rfind('/') + 1);
    candidates.push_back(folder + link);
    candidates.push_back(folder + ".debug/" + link);
    candidates.push_back(std::string(kSystemDebugFolder) + folder + link);
  }
  for (const std::string& candidate : candidates) {
    std::optional<ElfFile> file = open(candidate, id);
    if (!file || file->section(".debug_info").bytes.empty()) continue;
    size_t bytes = 0;
    const auto* contents = reinterpret_cast<const Bytef*>(elf_rawfile(file->get(), &bytes));
    if (!id.empty() || crc32_z(0, contents, bytes) == checksum) return file;
  }
  return std::nullopt;
}

SymbolTable::SymbolTable(const ElfFile& file) {
  GElf_Shdr header{};
  Elf_Scn* section = find_section(file.get(), ".symtab", header);
  if (section == nullptr) section = find_section(file.get(), ".dynsym", header);
  Elf_Data* data = elf_getdata(section, nullptr);
  const Elf_Data* strings = elf_rawdata(elf_getscn(file.get(), header.sh_link), nullptr);
  if (data == nullptr || strings == nullptr || strings->d_buf == nullptr) return;
  const std::string_view names(static_cast<const char*>(strings->d_buf), strings->d_size);
  if (!names.ends_with('\0')) return;

  GElf_Sym symbol{};
  for (int index = 0; gelf_getsym(data, index, &symbol) != nullptr; ++index) {
    const bool is_function = GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF;
    if (!is_function || symbol.st_size == 0 || symbol.st_name >= names.size()) continue;
    symbols_.push_back({symbol.st_value, symbol.st_value + symbol.st_size, names.data() + symbol.st_name});
  }
  std::sort(symbols_.begin(), symbols_.end(),
            [](const Symbol& a, const Symbol& b) { return a.start < b.start; });
}

std::string_view SymbolTable::function_at(uint64_t address) const {
  auto alias = std::partition_point(symbols_.begin(), symbols_.end(),
                                    [&](const Symbol& symbol) { return symbol.start <= address; });
  // Among aliases the shortest is the public one: MPI_Send, not PMPI_Send.
  std::string_view shortest;
  while (alias != symbols_.begin() && address < (--alias)->end) {
    const std::string_view name = alias->name;
    if (shortest.empty() || name.size() < shortest.size()) shortest = name;
  }
  return shortest;
}

}  // namespace uvmprof::symbols

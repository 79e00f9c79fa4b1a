// A program or library on disk: its identity, its function symbols and where its debug data is.
#pragma once

#include <libelf.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "symbols/regular_file.hpp"

namespace uvmprof::symbols {

struct Section {
  uint64_t address = 0;
  std::string_view bytes;
};

class ElfFile {
 public:
  // Nothing unless it is an ELF file with that build id. An empty id matches any.
  static std::optional<ElfFile> open(const std::string& path, std::string_view build_id);

  Elf* get() const { return elf_.get(); }
  int64_t modified_s() const { return file_.modified_s; }
  std::string build_id() const;
  Section section(std::string_view name) const;

  // The file that `objcopy --only-keep-debug` made of this one. Only the local disk is searched.
  std::optional<ElfFile> separate_debug_file() const;

 private:
  std::string path_;
  RegularFile file_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
};

// The function symbols of a file, which must outlive it.
class SymbolTable {
 public:
  SymbolTable() = default;
  explicit SymbolTable(const ElfFile& file);

  // Empty between symbols: in a stripped library the nearest name is some other function's.
  std::string_view function_at(uint64_t address) const;

 private:
  struct Symbol {
    uint64_t start;
    uint64_t end;
    const char* name;
  };
  std::vector<Symbol> symbols_;
};

}  // namespace uvmprof::symbols

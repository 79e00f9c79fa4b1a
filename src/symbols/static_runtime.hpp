#pragma once

#include <cstdint>
#include <string_view>

#include "symbols/elf_file.hpp"

namespace uvmprof::symbols {

// nvcc links the CUDA runtime into the program, so once that is stripped nothing says where the runtime's
// frames end and the user's begin. But each entry point loads its own name, to report it to tools.
class StaticRuntime {
 public:
  explicit StaticRuntime(const ElfFile& file);

  // "cudaMalloc" for an address inside that function; otherwise empty.
  std::string_view entry_point_at(uint64_t address) const;

 private:
  std::string_view code_around(uint64_t address) const;

  Section code_;
  Section constants_;
  Section unwind_index_;
};

}  // namespace uvmprof::symbols

#include "symbols/static_runtime.hpp"

#include <algorithm>
#include <cstring>

#include "base/words.hpp"

namespace uvmprof::symbols {
namespace {

int32_t read_int32(std::string_view bytes, size_t offset) {
  int32_t value = 0;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

bool is_api_name(std::string_view text) {
  return (text.starts_with("cuda") || text.starts_with("__cuda")) &&
         std::ranges::all_of(text, is_word_letter);
}

}  // namespace

StaticRuntime::StaticRuntime(const ElfFile& file) {
  const Section constants = file.section(".rodata");
  // No program has a reason of its own to hold this name.
  constexpr std::string_view kRuntimeMark = "cudaDeviceFlushGPUDirectRDMAWrites";
  if (constants.bytes.find(kRuntimeMark) == std::string_view::npos) return;
  code_ = file.section(".text");
  constants_ = constants;
  unwind_index_ = file.section(".eh_frame_hdr");
}

// The unwind index outlives stripping: a header, then a sorted pair of offsets for each function.
std::string_view StaticRuntime::code_around(uint64_t address) const {
  constexpr std::string_view kUsualEncoding = "\x01\x1b\x03\x3b";
  constexpr size_t kHeaderBytes = 12;
  constexpr size_t kEntryBytes = 8;
  const std::string_view index = unwind_index_.bytes;
  if (!index.starts_with(kUsualEncoding) || index.size() < kHeaderBytes) return {};
  const auto start_of = [&](size_t entry) -> uint64_t {
    return unwind_index_.address + read_int32(index, kHeaderBytes + entry * kEntryBytes) - code_.address;
  };
  const auto offset = static_cast<int64_t>(address - code_.address);
  size_t next = 0;
  const size_t entries = (index.size() - kHeaderBytes) / kEntryBytes;
  for (size_t end = entries; next < end;) {
    const size_t middle = (next + end) / 2;
    if (static_cast<int64_t>(start_of(middle)) <= offset) {
      next = middle + 1;
    } else {
      end = middle;
    }
  }
  if (next == 0 || next == entries || start_of(next - 1) >= code_.bytes.size()) return {};
  return code_.bytes.substr(start_of(next - 1), start_of(next) - start_of(next - 1));
}

std::string_view StaticRuntime::entry_point_at(uint64_t address) const {
  constexpr size_t kLeaBytes = 6;  // x86-64 `lea reg, [rip + disp32]`: opcode, ModRM, displacement
  const std::string_view code = code_around(address);
  for (size_t at = 0; at + kLeaBytes <= code.size(); ++at) {
    if (code[at] != '\x8d' || (code[at + 1] & 0xc7) != 0x05) continue;
    const uint64_t next_instruction = code_.address + (code.data() - code_.bytes.data()) + at + kLeaBytes;
    const uint64_t offset = next_instruction + read_int32(code, at + 2) - constants_.address;
    if (offset >= constants_.bytes.size()) continue;
    const std::string_view rest = constants_.bytes.substr(offset);
    const std::string_view text = rest.substr(0, rest.find('\0'));
    if (is_api_name(text)) return text;
  }
  return {};
}

}  // namespace uvmprof::symbols

// The line of an instruction, from co_linetable. CPython's own decoder also consults tracing state, which
// another thread may be changing.
#pragma once

#include <cstdint>
#include <string_view>

namespace uvmprof::collector::python {

// Both give 0 for an instruction that has no line.

// Pairs of bytes: a length of code, and the change of line that applies to it.
inline int line_in_3_10(std::string_view table, int line, int64_t instruction) {
  constexpr int kNoLine = -128;
  for (; table.size() >= 2; table.remove_prefix(2)) {
    const int change = static_cast<int8_t>(table[1]);
    if (change != kNoLine) line += change;
    instruction -= static_cast<uint8_t>(table[0]);
    if (instruction < 0) return change == kNoLine ? 0 : line;
  }
  return 0;
}

// Six bits a byte, least significant first; the lowest bit is the sign.
inline int signed_varint(std::string_view bytes) {
  unsigned value = 0;
  for (size_t index = 0; index < bytes.size() && index < 5; ++index) {
    value |= (bytes[index] & 63U) << (6 * index);
    if ((bytes[index] & 64) == 0) break;
  }
  return static_cast<int>(value >> 1) * ((value & 1) != 0 ? -1 : 1);
}

// Only an entry's first byte has its top bit set. It holds the entry's form and its length of code.
inline int line_since_3_11(std::string_view table, int line, int64_t instruction) {
  enum Form { kSameLine = 10, kTwoLinesOn = 12, kNoColumns, kLong, kNoLocation };
  for (size_t at = 0; at < table.size(); ++at) {
    if ((table[at] & 128) == 0) continue;
    const int form = table[at] >> 3 & 15;
    if (form >= kSameLine && form <= kTwoLinesOn) line += form - kSameLine;
    if (form == kNoColumns || form == kLong) line += signed_varint(table.substr(at + 1));
    instruction -= int64_t{2} * ((table[at] & 7) + 1);
    if (instruction < 0) return form == kNoLocation ? 0 : line;
  }
  return 0;
}

}  // namespace uvmprof::collector::python

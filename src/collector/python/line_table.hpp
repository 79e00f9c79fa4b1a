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

// An entry of a table, with the code and the change of line that come before it.
struct LineCursor {
  size_t at = 0;
  int64_t instruction = 0;
  int lines = 0;
};

// Only an entry's first byte has its top bit set. It holds the entry's form and its length of code. The
// search goes on from the cursor if it can, and leaves it at the entry that it found.
inline int line_since_3_11(std::string_view table, int first_line, int64_t instruction, LineCursor& cursor) {
  enum Form { kSameLine = 10, kTwoLinesOn = 12, kNoColumns, kLong, kNoLocation };
  if (instruction < cursor.instruction) cursor = {};
  for (; cursor.at < table.size(); ++cursor.at) {
    const char entry = table[cursor.at];
    if ((entry & 128) == 0) continue;
    const int form = entry >> 3 & 15;
    int lines = cursor.lines;
    if (form >= kSameLine && form <= kTwoLinesOn) lines += form - kSameLine;
    if (form == kNoColumns || form == kLong) lines += signed_varint(table.substr(cursor.at + 1));
    const int64_t end = cursor.instruction + int64_t{2} * ((entry & 7) + 1);
    if (instruction < end) return form == kNoLocation ? 0 : first_line + lines;
    cursor.instruction = end;
    cursor.lines = lines;
  }
  return 0;
}

}  // namespace uvmprof::collector::python

#pragma once

#include <cstdint>
#include <string>

namespace uvmprof::collector {

// The C library's conversions depend on the program's locale.
inline void append_utf8(std::string& text, uint32_t point) {
  const bool is_escaped_byte = point >= 0xdc80 && point <= 0xdcff;  // Python's form of a non-UTF-8 byte
  if (point < 0x80 || is_escaped_byte) return text.push_back(static_cast<char>(point));
  int trailing = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text.push_back(static_cast<char>(0xff80 >> trailing | point >> (6 * trailing)));
  while (trailing-- > 0) text.push_back(static_cast<char>(0x80 | (point >> (6 * trailing) & 63)));
}

}  // namespace uvmprof::collector

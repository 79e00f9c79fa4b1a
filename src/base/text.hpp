#pragma once

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <span>
#include <string>
#include <string_view>

namespace uvmprof {

// The code point, if the text begins with one of those that reorder what follows it.
inline unsigned leading_direction_control(std::string_view text) {
  if (text.starts_with("\xd8\x9c")) return 0x61c;
  if (text.size() < 3 || text[0] != '\xe2') return 0;
  const unsigned point = 0x2000 | (text[1] & 0x3f) << 6 | (text[2] & 0x3f);
  const bool reorders = point == 0x200e || point == 0x200f || (point >= 0x202a && point <= 0x202e) ||
                        (point >= 0x2066 && point <= 0x2069);
  return reorders && (text[1] & text[2] & 0x80) != 0 ? point : 0;
}

// Text that is safe on a terminal: control characters, C1 included, are shown as \xNN, and those that set the
// direction of writing as \uNNNN.
inline std::string printable(std::string_view text) {
  std::string shown;
  char escape[16];
  for (size_t index = 0; index < text.size(); ++index) {
    auto byte = static_cast<unsigned char>(text[index]);
    const bool c1 = byte == 0xc2 && index + 1 < text.size() && (text[index + 1] & 0xe0) == 0x80;
    if (c1) byte = static_cast<unsigned char>(text[++index]);
    if (c1 || byte < 0x20 || byte == 0x7f) {
      shown.append(escape, std::snprintf(escape, sizeof escape, "\\x%02x", byte));
    } else if (const unsigned point = byte < 0x80 ? 0 : leading_direction_control(text.substr(index))) {
      shown.append(escape, std::snprintf(escape, sizeof escape, "\\u%04x", point));
      index += point < 0x800 ? 1 : 2;
    } else {
      shown += text[index];
    }
  }
  return shown;
}

// One word, quoted so that a POSIX shell reads it back unchanged.
inline std::string shell_word(std::string_view word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=:,./@%").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), plain)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

inline std::string shell_command(std::span<const std::string> words) {
  std::string command;
  for (const std::string& word : words) command += (command.empty() ? "" : " ") + shell_word(word);
  return command;
}

inline std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

}  // namespace uvmprof

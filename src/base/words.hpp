// Searching, cutting and joining text.
#pragma once

#include <cctype>
#include <functional>
#include <string>
#include <string_view>

namespace uvmprof {

inline bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

// Whether `word` stands in the text as a whole word.
inline bool mentions(std::string_view text, std::string_view word) {
  const auto in_word = [&](size_t at) { return at < text.size() && is_word_letter(text[at]); };
  for (size_t at = 0; !word.empty() && (at = text.find(word, at)) != std::string_view::npos; ++at) {
    if ((at == 0 || !in_word(at - 1)) && !in_word(at + word.size())) return true;
  }
  return false;
}

inline std::string lowered(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

inline std::string capitalized(std::string text) {
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

inline std::string replaced(std::string_view text, std::string_view old_part, std::string_view new_part) {
  std::string result;
  for (size_t at = 0; (at = text.find(old_part)) != std::string_view::npos;) {
    result.append(text.substr(0, at)).append(new_part);
    text.remove_prefix(at + old_part.size());
  }
  return result.append(text);
}

inline bool begins_character(char byte) { return (byte & 0xc0) != 0x80; }

// Longer text is cut between two UTF-8 characters, and ends in "...".
inline std::string shortened(std::string_view text, size_t most_bytes) {
  if (text.size() <= most_bytes) return std::string(text);
  while (most_bytes > 0 && !begins_character(text[most_bytes])) --most_bytes;
  return std::string(text.substr(0, most_bytes)) + "...";
}

inline std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

// The text of each item, with the separator between them.
template <typename Items, typename TextOf>
std::string joined(const Items& items, TextOf text_of, std::string_view separator = ",") {
  std::string text;
  for (const auto& item : items) text.append(text.empty() ? "" : separator) += std::invoke(text_of, item);
  return text;
}

}  // namespace uvmprof

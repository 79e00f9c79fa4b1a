// An enumeration is spelled in views, files and the command line by a function beside it:
//
//   constexpr auto words_of(Side) { return std::array{"host", "gpu"}; }
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>
#include <type_traits>

namespace uvmprof {

template <typename Enum>
concept HasWords = std::is_enum_v<Enum> && requires(Enum value) {
  words_of(value);
};

template <HasWords Enum>
inline constexpr auto kWords = words_of(Enum{});

// Values come from files, so one past the end is "unknown" rather than an error.
template <HasWords Enum>
constexpr const char* word(Enum value) {
  const auto index = static_cast<size_t>(value);
  return index < kWords<Enum>.size() ? kWords<Enum>[index] : "unknown";
}

template <HasWords Enum>
constexpr std::optional<Enum> from_word(std::string_view text) {
  for (size_t index = 0; index < kWords<Enum>.size(); ++index) {
    if (text == kWords<Enum>[index]) return static_cast<Enum>(index);
  }
  return std::nullopt;
}

}  // namespace uvmprof

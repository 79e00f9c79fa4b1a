// Quantities and names as a person would write them.
#pragma once

#include <fmt/core.h>

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace uvmprof {

// Three significant digits, in the first unit that keeps the number under 1000.
inline std::string scaled_text(int64_t amount, double step, std::initializer_list<const char*> units) {
  auto value = static_cast<double>(amount);
  const auto* unit = units.begin();
  for (; std::abs(value) >= 999.5 && unit + 1 != units.end(); ++unit) value /= step;
  const double size = std::abs(value);
  const int decimals = value == std::floor(value) || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f} {}", value, decimals, *unit);
}

// "3.75 GiB"
inline std::string bytes_text(int64_t bytes) {
  return scaled_text(bytes, 1024, {"B", "KiB", "MiB", "GiB", "TiB", "PiB"});
}

// "12.5 ms"
inline std::string duration_text(int64_t ns) { return scaled_text(ns, 1000, {"ns", "us", "ms", "s"}); }

// "1,234,567"
inline std::string count_text(int64_t count) {
  std::string text = std::to_string(count);
  const size_t sign = count < 0 ? 1 : 0;
  for (size_t end = text.size(); end > sign + 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

// "1 fault", "1,200 faults"
inline std::string counted(int64_t count, std::string_view noun, std::string_view plural_suffix = "s") {
  return fmt::format("{} {}{}", count_text(count), noun, count == 1 ? "" : plural_suffix);
}

// "42%" for 0.42. A share that is not zero never reads as zero.
inline std::string percent_text(double share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  return fmt::format("{:.{}f}%", share * 100, share == 0 || std::abs(share) >= 0.0995 ? 0 : 1);
}

inline std::string address_text(int64_t address) {
  return fmt::format("{:#x}", static_cast<uint64_t>(address));
}

inline std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// "ns::scale<...>" for "void ns::scale<Pair<int, int>, 4>(float*, int)". Short template arguments are kept.
inline std::string short_name(std::string_view name) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  constexpr size_t kLongestArguments = 16;

  std::string kept;
  size_t depth = 0;
  size_t opened = 0;
  size_t return_type = 0;  // its length in `kept`
  for (size_t at = 0; at < name.size(); ++at) {
    const char letter = name[at];
    if (depth == 0 && name.substr(at).starts_with(kAnonymous)) {
      at += kAnonymous.size() - 1;
    } else if (letter == '<' || letter == '(') {
      if (depth++ == 0) opened = at;
    } else if (depth == 0) {
      if (letter == ' ' && !kept.ends_with("operator")) return_type = kept.size() + 1;
      kept += letter;
    } else if ((letter == '>' || letter == ')') && --depth == 0) {
      const std::string_view group = name.substr(opened, at + 1 - opened);
      const bool parameters = letter == ')' && opened > 0 && name[opened - 1] != ' ';
      if (parameters) kept.erase(0, std::exchange(return_type, 0));
      if (!parameters) kept += letter == ')' || group.size() <= kLongestArguments ? group : "<...>";
    }
  }
  return depth == 0 && !kept.empty() ? kept : std::string(name);
}

}  // namespace uvmprof

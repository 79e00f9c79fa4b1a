#include "analysis/clues/signature.hpp"

#include <utility>
#include <vector>

#include "base/text.hpp"

namespace uvmprof::analysis {
namespace {

// From the end backwards, because template arguments and the return type can hold parentheses too.
std::vector<std::string_view> parameters_last_first(std::string_view kernel) {
  std::vector<std::string_view> parameters;
  if (!kernel.ends_with(')')) return parameters;
  int depth = 0;
  size_t end = kernel.size() - 1;
  for (size_t at = end; at-- > 0;) {
    const char letter = kernel[at];
    if (depth == 0 && (letter == ',' || letter == '(')) {
      parameters.push_back(trimmed(kernel.substr(at + 1, end - at - 1)));
      if (letter == '(') return parameters;
      end = at;
    }
    depth +=
        static_cast<int>(letter == ')' || letter == '>') - static_cast<int>(letter == '(' || letter == '<');
  }
  return {};
}

bool remove_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text = trimmed(text.substr(0, text.size() - suffix.size()));
  return true;
}

int64_t size_of(std::string_view type) {
  constexpr std::pair<std::string_view, int64_t> kSizes[] = {
      {"char", 1}, {"bool", 1},   {"short", 2},     {"__half", 2}, {"int", 4},     {"float", 4},
      {"long", 8}, {"double", 8}, {"long long", 8}, {"float2", 8}, {"float4", 16}, {"double2", 16}};
  if (type.ends_with('*')) return sizeof(void*);
  if (type.starts_with("unsigned ")) type.remove_prefix(std::string_view("unsigned ").size());
  for (const auto& [name, bytes] : kSizes) {
    if (type == name) return bytes;
  }
  return 0;
}

}  // namespace

std::optional<ParameterType> parameter_type(std::string_view kernel, int64_t parameter) {
  const std::vector<std::string_view> parameters = parameters_last_first(kernel);
  if (parameter < 0 || parameter >= std::ssize(parameters)) return std::nullopt;
  std::string_view type = parameters[parameters.size() - 1 - parameter];
  // A template's parameter can be a typedef that hides a pointer.
  if (!remove_suffix(type, "*")) return size_of(type) != 0 ? std::optional(ParameterType{}) : std::nullopt;
  remove_suffix(type, " volatile");
  const bool is_const = remove_suffix(type, " const");
  return ParameterType{.is_pointer = true, .points_to_const = is_const, .element_bytes = size_of(type)};
}

}  // namespace uvmprof::analysis

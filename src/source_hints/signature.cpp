#include "source_hints/signature.hpp"

#include <algorithm>
#include <cctype>
#include <utility>
#include <vector>

#include "base/text.hpp"

namespace uvmprof {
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

// Or a short vector of them, such as float4.
bool is_number(std::string_view type) {
  if (type.ends_with('*')) return false;
  constexpr std::string_view kPrefixes[] = {
      "void",          "signed ", "__half", "__nv_", "c10::",  "thrust::complex<",
      "std::complex<", "char",    "uchar",  "short", "ushort", "int",
      "uint",          "long",    "ulong",  "float", "double"};
  return size_of(type) != 0 || std::ranges::any_of(kPrefixes, [&](std::string_view prefix) {
           const bool is_whole_word = std::isalpha(prefix.back()) != 0;
           return type.starts_with(prefix) &&
                  (!is_whole_word || type.find_first_not_of("1234", prefix.size()) == std::string_view::npos);
         });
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
  return ParameterType{.is_pointer = true,
                       .points_to_const = is_const,
                       .points_to_table = !is_number(type),
                       .element_bytes = size_of(type)};
}

bool takes_a_table(std::string_view kernel) {
  const int64_t parameters = std::ssize(parameters_last_first(kernel));
  for (int64_t parameter = 0; parameter < parameters; ++parameter) {
    if (parameter_type(kernel, parameter).value_or(ParameterType{}).points_to_table) return true;
  }
  return false;
}

}  // namespace uvmprof

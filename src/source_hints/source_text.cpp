#include "source_hints/source_text.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "base/text.hpp"

namespace uvmprof {
namespace {

size_t word_end(std::string_view code, size_t at) {
  while (at < code.size() && is_word_letter(code[at])) ++at;
  return at;
}

// Past any subscripts and members: `[i][j].next->value`.
size_t path_end(std::string_view code, size_t at) {
  for (int depth = 0; at < code.size();) {
    const std::string_view rest = code.substr(at);
    if (depth > 0 || rest[0] == '[') {
      depth += static_cast<int>(rest[0] == '[') - static_cast<int>(rest[0] == ']');
      ++at;
    } else if (rest[0] == '.' || rest.starts_with("->")) {
      at = word_end(code, at + (rest[0] == '.' ? 1 : 2));
    } else {
      break;
    }
  }
  return at;
}

// After a word or a subscript, a star multiplies or declares.
bool ends_in_dereference(std::string_view before) {
  if (!before.ends_with('*')) return false;
  before = trimmed(before.substr(0, before.size() - 1));
  return before.empty() || (!is_word_letter(before.back()) && before.back() != ']');
}

}  // namespace

bool updates_in_place(std::string_view code, std::string_view name) {
  struct Use {
    bool read = false;
    bool assigned = false;
  };
  std::map<std::string_view, Use> uses;
  for (size_t at = 0; at < code.size(); at = word_end(code, at) + 1) {
    const size_t end = word_end(code, at);
    const size_t past_path = path_end(code, end);
    const std::string_view before = code.substr(0, at);
    if (end == at || (past_path == end && !ends_in_dereference(before))) continue;
    const std::string_view after = trimmed(code.substr(past_path));
    const bool replaces = after.starts_with('=') && !after.starts_with("==");
    const bool modifies = (after.size() > 1 && after[1] == '=' && after.find_first_of("+-*/%&|^") == 0) ||
                          after.starts_with("++") || after.starts_with("--") || after.starts_with("<<=") ||
                          after.starts_with(">>=") || before.ends_with("++") || before.ends_with("--");
    Use& use = uses[code.substr(at, end - at)];
    use.read |= !replaces;
    use.assigned |= replaces || modifies;
  }
  if (const auto named = uses.find(name); named != uses.end()) return named->second.assigned;
  return std::ranges::any_of(uses,
                             [](const auto& entry) { return entry.second.read && entry.second.assigned; });
}

bool allocates_into_pointer(std::string_view code, std::string_view name) {
  for (size_t at = code.find(name); at != std::string_view::npos; at = code.find(name, at + 1)) {
    const std::string_view before = trimmed(code.substr(0, at));
    const std::string_view after = code.substr(at + name.size());
    if (word_end(after, 0) > 0) continue;
    if (before.ends_with('&') || before.ends_with("&(") || before.ends_with('*')) return true;
    const bool is_assigned = trimmed(after).starts_with('=') && (at == 0 || !is_word_letter(code[at - 1]));
    if (is_assigned && (after.find("alloc") != std::string_view::npos || mentions(after, "new"))) return true;
  }
  return false;
}

bool is_plain_expression(std::string_view name) {
  const auto is_plain = [](char letter) {
    return is_word_letter(letter) || std::string_view("[].->").find(letter) != std::string_view::npos;
  };
  return word_end(name, 0) > 0 && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(name, is_plain) && path_end(name, word_end(name, 0)) == name.size() &&
         std::ranges::count(name, '[') == std::ranges::count(name, ']') &&
         (is_word_letter(name.back()) || name.back() == ']');
}

}  // namespace uvmprof

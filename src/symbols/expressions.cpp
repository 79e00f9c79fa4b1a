#include "symbols/expressions.hpp"

#include <algorithm>

namespace uvmprof::symbols {

bool is_one_of(std::string_view token, Words words) { return std::ranges::count(words, token) > 0; }

size_t closing(Tokens tokens, size_t open) {
  const size_t kind = std::string_view("([{<").find(tokens[open]);
  int depth = 0;
  for (size_t at = open; at < tokens.size(); ++at) {
    if (tokens[at] == tokens[open]) ++depth;
    if (tokens[at] == std::string_view(")]}>").substr(kind, 1) && --depth == 0) return at;
  }
  return tokens.size();
}

size_t find_outside_brackets(Tokens tokens, std::string_view wanted) {
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at] == wanted) return at;
    if (is_one_of(tokens[at], {"(", "[", "{"})) at = closing(tokens, at);
  }
  return tokens.size();
}

std::vector<Call> calls_in(Tokens tokens) {
  std::vector<Call> calls;
  for (size_t at = 0; at + 1 < tokens.size(); ++at) {
    const size_t open = tokens[at + 1] == "<" ? closing(tokens, at + 1) + 1 : at + 1;
    if (is_word(tokens[at]) && open < tokens.size() && tokens[open] == "(") {
      calls.push_back({at, open, closing(tokens, open)});
    }
  }
  return calls;
}

Tokens without_casts(Tokens tokens) {
  while (tokens.size() > 2) {
    if (tokens[0].ends_with("_cast") && tokens[1] == "<" && closing(tokens, 1) < tokens.size()) {
      tokens = tokens.subspan(closing(tokens, 1) + 1);
    } else if (tokens[0] == "(" && closing(tokens, 0) + 1 == tokens.size()) {
      tokens = tokens.subspan(1, tokens.size() - 2);
    } else if (tokens[0] == "(" && closing(tokens, 0) < tokens.size() &&
               tokens[closing(tokens, 0) - 1] == "*") {
      tokens = tokens.subspan(closing(tokens, 0) + 1);
    } else {
      break;
    }
  }
  return tokens;
}

std::string place_name(Tokens tokens) {
  bool wants_word = true;
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (wants_word != is_word(tokens[at])) return {};
    wants_word = is_one_of(tokens[at], {".", "->", "::"});
    if (tokens[at] == "[") {
      at = closing(tokens, at);
      if (at == tokens.size()) return {};
    } else if (!wants_word && !is_word(tokens[at])) {
      return {};
    }
  }
  if (wants_word) return {};
  std::string name;
  for (const std::string_view token : tokens) name += token;
  return name;
}

Tokens without_control(Tokens tokens) {
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at] == ")" || tokens[at] == "else") return without_control(tokens.subspan(at + 1));
    if (tokens[at] != "(") continue;
    if (at == 0 || !is_one_of(tokens[at - 1], {"if", "for", "while"})) at = closing(tokens, at);
  }
  return tokens;
}

std::string declared_name(Tokens left) {
  if (std::string name = place_name(left); !name.empty()) return name;
  const bool has_type = left.size() > 1 && (is_word(left[0]) || left[0] == "::");
  if (!has_type || is_one_of(left[left.size() - 2], {",", ".", "->"})) return {};
  return place_name(left.last(1));
}

std::vector<Tokens> split_at_commas(Tokens tokens) {
  std::vector<Tokens> parts;
  size_t start = 0;
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at] == ",") {
      parts.push_back(tokens.subspan(start, at - start));
      start = at + 1;
    } else if (is_one_of(tokens[at], {"(", "[", "{", "<"}) && closing(tokens, at) < tokens.size()) {
      at = closing(tokens, at);
    }
  }
  parts.push_back(tokens.subspan(start));
  return parts;
}

}  // namespace uvmprof::symbols

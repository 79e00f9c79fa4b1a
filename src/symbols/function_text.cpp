#include "symbols/function_text.hpp"

#include <algorithm>

namespace uvmprof::symbols {
namespace {

// Wrappers are short, so this is enough on each side.
constexpr uint32_t kReachLines = 80;

// Read in the reader's own pieces, so that saved answers hold what was needed.
std::vector<SourceLine> wide_source(const Frame& frame, const SourceReader& read) {
  std::vector<SourceLine> lines = read(frame.file, frame.line);
  while (!lines.empty() && lines.front().number > 1 && lines.front().number + kReachLines > frame.line) {
    std::vector<SourceLine> more = read(frame.file, lines.front().number - 1);
    std::erase_if(more, [&](const SourceLine& line) { return line.number >= lines.front().number; });
    if (more.empty()) break;
    lines.insert(lines.begin(), more.begin(), more.end());
  }
  while (!lines.empty() && lines.back().number < frame.line + kReachLines) {
    std::vector<SourceLine> more = read(frame.file, lines.back().number + 1);
    std::erase_if(more, [&](const SourceLine& line) { return line.number <= lines.back().number; });
    if (more.empty()) break;
    lines.insert(lines.end(), more.begin(), more.end());
  }
  return lines;
}

bool points_into(std::string_view token, const std::string& text) {
  return !std::less()(token.data(), text.data()) && std::less()(token.data(), text.data() + text.size());
}

bool holds(Tokens tokens, std::string_view token) {
  return std::ranges::any_of(tokens, [&](std::string_view other) { return other.data() == token.data(); });
}

// "make" if the parameters at `open` are those of `make = [...](`.
std::string_view lambda_name(Tokens tokens, size_t open) {
  while (open > 0 && tokens[open] != "[") --open;
  return open >= 2 && tokens[open - 1] == "=" ? tokens[open - 2] : "";
}

}  // namespace

std::string last_name(std::string_view function) {
  if (function.find("operator new") != std::string_view::npos) return "new";
  if (function.find("operator()") != std::string_view::npos) return "operator";
  const std::string name = bare_name(function);
  return name.substr(name.rfind(':') + 1);
}

bool is_constructor(std::string_view function) {
  const std::string name = last_name(function);
  return ("::" + bare_name(function)).ends_with("::" + name + "::" + name);
}

FunctionText::FunctionText(const Frame& frame, const SourceReader& read)
    : source_(wide_source(frame, read)), tokens_(cpp_tokens(source_)) {
  size_t end = 0;
  for (const SourceLine& line : source_) {
    const size_t start = end;
    while (end < tokens_.size() && points_into(tokens_[end], line.text)) ++end;
    if (line.number != frame.line) continue;
    before_line_ = Tokens(tokens_).first(start);
    on_line_ = Tokens(tokens_).subspan(start, end - start);
  }
  const std::string wanted = last_name(frame.function);
  for (size_t open = before_line_.size() + on_line_.size(); open-- > 1;) {
    if (tokens_[open] != "(") continue;
    const bool is_unnamed = tokens_[open - 1] == "]" && is_one_of(wanted, {"operator", "new"});
    if ((!is_unnamed && tokens_[open - 1] != wanted) || !parse_from(open)) continue;
    name = !is_unnamed ? tokens_[open - 1] : wanted == "new" ? "new" : lambda_name(tokens_, open);
    return;
  }
}

// Whether a definition that reaches the line has its parameters here.
bool FunctionText::parse_from(size_t open) {
  const Tokens all = tokens_;
  const size_t close = closing(all, open);
  size_t colon = 0;
  size_t at = close + 1;
  for (; at < all.size(); ++at) {
    if (is_one_of(all[at], {";", ")", "}"})) return false;
    if (all[at] == ":") colon = at;
    if (all[at] == "{" && (colon == 0 || is_one_of(all[at - 1], {")", "}"}))) break;
    if (all[at] == "{" || all[at] == "(") at = closing(all, at);
  }
  if (at >= all.size() && colon == 0) return false;
  at = std::min(at, all.size());
  const size_t end = at < all.size() ? closing(all, at) : at;
  if (end < before_line_.size()) return false;
  parameters = split_at_commas(all.subspan(open + 1, close - open - 1));
  for (Tokens& parameter : parameters) parameter = parameter.first(find_outside_brackets(parameter, "="));
  if (colon != 0) initialisers = split_at_commas(all.subspan(colon + 1, at - colon - 1));
  body = all.subspan(at, end - at);
  return true;
}

bool FunctionText::is_on_line(std::string_view token) const { return holds(on_line_, token); }

bool FunctionText::is_before_line(std::string_view token) const { return holds(before_line_, token); }

std::optional<size_t> FunctionText::parameter_named(std::string_view wanted) const {
  for (size_t index = 0; index < parameters.size(); ++index) {
    const Tokens parameter = parameters[index];
    if (parameter.size() < 2) continue;
    const size_t open = find_outside_brackets(parameter, "(");  // as in `void (*kernel)(int)`
    if (parameter[open + 2 < parameter.size() ? open + 2 : parameter.size() - 1] == wanted) return index;
  }
  return std::nullopt;
}

}  // namespace uvmprof::symbols

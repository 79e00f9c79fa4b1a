#include "report/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"
#include "base/words.hpp"

namespace uvmprof::report {
namespace {

constexpr size_t kUsualWidth = 80;
constexpr size_t kNarrowestProse = 20;
constexpr size_t kWidestProse = 110;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

const char* escape_code(Style style) {
  switch (style) {
    case Style::bold: return "\033[1m";
    case Style::dim: return "\033[2m";
    case Style::good: return "\033[32m";
    case Style::warning: return "\033[33m";
    case Style::bad: return "\033[1;31m";
    case Style::code: return "\033[36m";
    default: return "";
  }
}

// The position of the character that has `characters` before it.
size_t byte_offset(std::string_view text, size_t characters) {
  size_t at = 0;
  for (; at < text.size(); ++at) {
    if (begins_character(text[at]) && characters-- == 0) break;
  }
  return at;
}

}  // namespace

Terminal::Terminal(std::FILE* stream) : stream_(stream) {
  if (isatty(fileno(stream)) == 0) return;
  winsize size{};
  width_ = ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : kUsualWidth;
  colour_ = variable("NO_COLOR").empty() && variable("TERM") != "dumb";
}

void Terminal::write(std::string_view text, Style style) const {
  const bool styled = colour_ && style != Style::plain && !text.empty();
  std::fprintf(stream_, "%s%s%s", styled ? escape_code(style) : "", printable(text).c_str(),
               styled ? "\033[0m" : "");
}

void Terminal::line(std::string_view text, Style style) const {
  write(text, style);
  std::fputc('\n', stream_);
}

void Terminal::paragraph(std::string_view text, Style style, std::string_view lead, Style lead_style) const {
  const std::string indent(text_width(lead), ' ');
  const size_t room =
      width_ == kUnlimited
          ? kUnlimited
          : std::max(std::min(width_, kWidestProse), indent.size() + kNarrowestProse) - indent.size();
  bool first = true;
  for (const std::string& part : wrapped(text, room)) {
    first ? write(lead, lead_style) : write(indent);
    line(part, style);
    first = false;
  }
}

size_t text_width(std::string_view text) { return std::ranges::count_if(text, begins_character); }

std::string clipped(std::string_view text, size_t width) {
  const size_t full = text_width(text);
  if (full <= width) return std::string(text);
  const size_t kept = std::max<size_t>(width, 2) - 2;
  return std::string(text.substr(0, byte_offset(text, kept - kept / 2))) + ".." +
         std::string(text.substr(byte_offset(text, full - kept / 2)));
}

std::vector<std::string> wrapped(std::string_view text, size_t width) {
  std::vector<std::string> lines;
  do {
    size_t end = std::min(text.find('\n'), text.size());
    if (const size_t limit = byte_offset(text.substr(0, end), width); limit < end) {
      const size_t blank = text.rfind(' ', limit);
      end = blank != std::string_view::npos && blank > 0 ? blank : std::min(text.find(' ', limit), end);
    }
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  } while (!text.empty());
  return lines;
}

}  // namespace uvmprof::report

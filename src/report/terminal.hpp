// Text for people. Everything passes through printable(), so a name cannot drive the terminal.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace uvmprof::report {

enum class Style { plain, bold, dim, good, warning, bad, code };

// A stream, with the colour and width that suit it: none and unlimited in a pipe or a file.
class Terminal {
 public:
  static constexpr size_t kUnlimited = SIZE_MAX;

  explicit Terminal(std::FILE* stream);
  Terminal(std::FILE* stream, size_t width, bool colour) : stream_(stream), width_(width), colour_(colour) {}

  size_t width() const { return width_; }
  std::FILE* stream() const { return stream_; }

  // Part of a line.
  void write(std::string_view text, Style style = Style::plain) const;
  // The rest of a line, never wrapped.
  void line(std::string_view text = {}, Style style = Style::plain) const;
  // Prose, wrapped at blanks and at its own newlines. `lead` begins the first line, and the others are
  // indented to match.
  void paragraph(std::string_view text, Style style = Style::plain, std::string_view lead = {},
                 Style lead_style = Style::bold) const;

 private:
  std::FILE* stream_;
  size_t width_ = kUnlimited;
  bool colour_ = false;
};

// The columns that text takes, at one for each character.
size_t text_width(std::string_view text);

// The text, with its middle replaced by ".." if it is wider than `width`.
std::string clipped(std::string_view text, size_t width);

// Lines of at most `width`, but for words that are longer.
std::vector<std::string> wrapped(std::string_view text, size_t width);

}  // namespace uvmprof::report

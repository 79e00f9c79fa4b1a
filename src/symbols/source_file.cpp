#include "symbols/source_file.hpp"

#include <algorithm>

#include "base/words.hpp"
#include "symbols/regular_file.hpp"

namespace uvmprof::symbols {
namespace {

constexpr size_t kMaxFileBytes = size_t{16} << 20;
constexpr size_t kMaxLineBytes = 400;
constexpr uint32_t kContextLines = 4;
// Copying or unpacking a project stamps its sources and its programs in any order.
constexpr int64_t kCopySlackSeconds = 10;

std::string shown_text(std::string_view line) {
  return shortened(line.substr(0, line.find_last_not_of(" \t\r\n") + 1), kMaxLineBytes);
}

}  // namespace

SourceFile::SourceFile(const std::string& path, std::optional<int64_t> built_s) {
  const std::optional<RegularFile> file = open_regular_file(path);
  if (!file || file->bytes > kMaxFileBytes) return;
  if (built_s && file->modified_s > *built_s + kCopySlackSeconds) return;
  text_.resize(file->bytes);
  if (::read(file->fd.get(), text_.data(), text_.size()) != static_cast<ssize_t>(text_.size())) return;
  if (text_.find('\0') != std::string::npos) return;
  for (size_t start = text_.size() - without_byte_order_mark(text_).size(); start < text_.size();) {
    line_starts_.push_back(static_cast<uint32_t>(start));
    start = std::min(text_.find('\n', start), text_.size()) + 1;
  }
}

std::vector<SourceLine> SourceFile::around(uint32_t line) const {
  const auto count = static_cast<uint32_t>(line_starts_.size());
  if (line == 0 || line > count) return {};
  std::vector<SourceLine> lines;
  const uint32_t last = std::min(line + kContextLines, count);
  for (uint32_t number = line - std::min(line - 1, kContextLines); number <= last; ++number) {
    const std::string_view rest = std::string_view(text_).substr(line_starts_[number - 1]);
    lines.push_back({number, shown_text(rest.substr(0, rest.find('\n')))});
  }
  return lines;
}

}  // namespace uvmprof::symbols

#include "report/html/sources.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/words.hpp"
#include "profile/rows/program.hpp"

namespace uvmprof::report::html {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kLinesAround = 4;
constexpr size_t kLongestLine = 200;
constexpr size_t kLongestPath = 4096;
constexpr uintmax_t kLargestFileBytes = 16 << 20;

// The project may have moved since it was built, so ever shorter tails of the recorded path are tried.
std::optional<fs::path> find_under(const fs::path& root, std::string_view recorded) {
  for (size_t slash = 0; slash != std::string_view::npos; recorded.remove_prefix(slash + 1)) {
    slash = recorded.find('/');
    std::error_code error;
    const fs::path path = fs::canonical(root / recorded, error);
    const fs::path inside = path.lexically_relative(root);
    // This refuses ".." too.
    const bool hidden = std::any_of(inside.begin(), inside.end(),
                                    [](const fs::path& part) { return part.native().starts_with('.'); });
    if (!error && !inside.empty() && !hidden && fs::is_regular_file(path, error) &&
        fs::file_size(path, error) <= kLargestFileBytes) {
      return path;
    }
  }
  return std::nullopt;
}

SourceText read_around(const fs::path& path, const std::set<int64_t>& lines) {
  SourceText text;
  std::ifstream file(path);
  std::string line;
  for (int64_t number = 1; std::getline(file, line); ++number) {
    const auto near = lines.lower_bound(number - kLinesAround);
    if (near == lines.end()) break;
    if (number == 1) line = std::string(without_byte_order_mark(line));
    if (line.ends_with('\r')) line.pop_back();
    if (*near <= number + kLinesAround) text[number] = line.substr(0, kLongestLine);
  }
  return text;
}

bool agrees(const SourceText& stored, const SourceText& read) {
  return std::ranges::all_of(stored, [&](const auto& line) {
    return read.contains(line.first) &&
           trimmed(read.at(line.first)).starts_with(trimmed(line.second).substr(0, kLongestLine / 4));
  });
}

}  // namespace

std::map<std::string, SourceText> source_lines(const store::Database& database, const LinesByFile& places,
                                               const std::optional<std::string>& root) {
  std::error_code error;
  const fs::path folder = root ? fs::canonical(*root, error) : fs::path();
  if (root && !fs::is_directory(folder, error))
    throw Error(*root + " is not a folder", "Give --source-root the folder that holds the sources.");

  std::map<std::string, SourceText> sources;
  store::Query<profile::SourceLineRow> stored(
      database, "SELECT * FROM source_lines WHERE file = ?1 AND line BETWEEN ?2 - ?3 AND ?2 + ?3");
  for (const auto& [file, lines] : places) {
    SourceText& text = sources[file];
    for (const int64_t line : lines) {
      for (const profile::SourceLineRow& row : stored.bind(file, line, kLinesAround))
        text[row.line] = row.text.substr(0, kLongestLine);
    }
    if (const std::optional<fs::path> path =
            root && file.size() < kLongestPath ? find_under(folder, file) : std::nullopt) {
      if (SourceText read = read_around(*path, lines); agrees(text, read)) text = std::move(read);
    }
  }
  return sources;
}

}  // namespace uvmprof::report::html

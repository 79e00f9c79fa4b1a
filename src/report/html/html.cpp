// Users' text reaches the page only inside one JSON block, and the script only ever sets it as text.
#include "report/html/html.hpp"

#include "base/readable.hpp"
#include "base/text.hpp"
#include "report/escape.hpp"
#include "report/events/events.hpp"
#include "report/files.hpp"
#include "report/html/drawing.hpp"
#include "report/html/sources.hpp"
#include "report/overview.hpp"
#include "report/table.hpp"

namespace uvmprof::report {
namespace {

using namespace html;

constexpr size_t kLongestName = 300;
constexpr size_t kLongestProse = 4000;

void put(std::FILE* stream, std::string_view text) { std::fwrite(text.data(), 1, text.size(), stream); }

// Control characters are spelled out as in a terminal, but lines are kept.
std::string shown_text(std::string_view text, size_t longest) {
  std::string shown;
  for (const std::string& line : wrapped(clipped(text, longest), Terminal::kUnlimited))
    shown += printable(line) + '\n';
  shown.pop_back();
  return shown;
}

class PageData {
 public:
  PageData(const store::Database& database, std::FILE* stream) : database_(database), stream_(stream) {}

  void write(const std::optional<std::string>& source_root) {
    Listed listed;
    const auto ids_into = [](std::set<int64_t>& ids) {
      return [&ids](const store::Statement& row) { ids.insert(row.integer(0)); };
    };
    put(stream_, "{");
    write_overview();
    for (const char* name : {"facts", "failures", "findings", "remainders"})
      write_rows(name, [](const store::Statement&) {});
    write_rows("kernels", ids_into(listed.kernels));
    write_rows("lines", ids_into(listed.host_sites));
    write_rows("launch_sites", ids_into(listed.launch_sites));
    write_rows("ranges", ids_into(listed.range_names));
    write_rows("allocations", [&](const store::Statement& row) {
      listed.allocations[row.integer(0)] = {tamed(row.integer(row.column("address"))),
                                            tamed(row.integer(row.column("bytes")))};
    });
    write_sources(source_root);
    put(stream_, drawing_members(database_, listed) + "}");
  }

 private:
  void write_overview() {
    put(stream_, "\"overview\":");
    TableWriter table(Terminal(stream_), Format::json, {{"topic"}, {"text"}, {"tone"}});
    for (const auto& [topic, text, style] : overview(database_)) {
      const char* tone = style == Style::good      ? "good"
                         : style == Style::warning ? "warning"
                         : style == Style::bad     ? "bad"
                                                   : "plain";
      table.add({topic, shown_text(text, kLongestProse), tone});
    }
    table.finish();
  }

  // One member, from the query of that name. A `line` column follows each `file`.
  template <typename Visit>
  void write_rows(std::string_view name, Visit visit) {
    store::Statement rows = database_.prepare(report_file(fmt::format("html/data/{}.sql", name)));
    std::vector<Column> columns;
    for (int column = 0; column < rows.columns(); ++column)
      columns.push_back({std::string(rows.column_name(column))});
    put(stream_, fmt::format(",\"{}\":", name));
    TableWriter table(Terminal(stream_), Format::json, columns);
    const size_t longest = name == "findings" || name == "failures" ? kLongestProse : kLongestName;
    while (rows.step()) {
      visit(rows);
      Row row = current_row(rows);
      for (int column = 0; column < rows.columns(); ++column) {
        auto* text = std::get_if<std::string>(&row[column]);
        if (text == nullptr) continue;
        const bool file = columns[column].name == "file";
        if (file) places_[*text].insert(tamed(rows.integer(column + 1)));
        *text = shown_text(columns[column].name == "short_name" ? short_name(*text) : *text,
                           file ? kLongestName : longest);
      }
      table.add(row);
    }
    table.finish();
  }

  // A file whose lines would make the page too large is left out.
  void write_sources(const std::optional<std::string>& root) {
    constexpr size_t kMostSourceBytes = 1'500'000;
    std::string json;
    for (const auto& [file, lines] : source_lines(database_, places_, root)) {
      std::string members;
      for (const auto& [number, text] : lines)
        members += fmt::format("{}\"{}\":{}", members.empty() ? "" : ",", number, json_string(text));
      if (json.size() + members.size() > kMostSourceBytes) continue;
      json += fmt::format("{}[{},{{{}}}]", json.empty() ? "" : ",",
                          json_string(shown_text(file, kLongestName)), members);
    }
    put(stream_, ",\"sources\":[" + json + "],");
  }

  const store::Database& database_;
  std::FILE* stream_;
  Places places_;
};

}  // namespace

void write_html(const store::Database& database, const std::optional<std::string>& source_root,
                std::FILE* stream) {
  std::string_view page = report_file("html/page/index.html");
  const auto copy_until = [&](std::string_view placeholder) {
    const size_t at = page.find(placeholder);
    put(stream, page.substr(0, at));
    page.remove_prefix(at + placeholder.size());
  };
  copy_until("/* style */");
  put(stream, report_file("html/page/style.css"));
  copy_until("/* data */");
  PageData(database, stream).write(source_root);
  copy_until("/* script */");
  for (const EmbeddedFile& file : report_files()) {
    if (file.name.ends_with(".js")) put(stream, file.text);
  }
  put(stream, page);
}

}  // namespace uvmprof::report

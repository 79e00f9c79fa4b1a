// Users' text reaches the page only inside one JSON block, and the script only ever sets it as text.
#include "report/html/html.hpp"

#include <nlohmann/json.hpp>

#include "base/kernel_name.hpp"
#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "base/words.hpp"
#include "profile/clamped.hpp"
#include "profile/files.hpp"
#include "profile/trust.hpp"
#include "report/escape.hpp"
#include "report/files.hpp"
#include "report/html/drawing.hpp"
#include "report/html/sources.hpp"
#include "report/overview.hpp"
#include "report/table.hpp"

namespace uvmprof::report {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t kLongestName = 300;
constexpr size_t kLongestProse = 4000;

// Control characters are spelled out as in a terminal, but lines are kept.
std::string shown_text(std::string_view text, size_t longest) {
  std::string shown;
  for (const std::string& line : wrapped(clipped(text, longest), Terminal::kUnlimited))
    shown += printable(line) + '\n';
  shown.pop_back();
  return shown;
}

Json overview_json(const store::Database& database) {
  Json remarks = Json::array();
  for (const auto& [topic, text, style] : overview(database)) {
    const char* tone = style == Style::good      ? "good"
                       : style == Style::warning ? "warning"
                       : style == Style::bad     ? "bad"
                                                 : "plain";
    remarks.push_back({{"topic", topic}, {"text", shown_text(text, kLongestProse)}, {"tone", tone}});
  }
  return remarks;
}

// An object for each row of a query. The lines that its rows name are added to `named_lines`.
Json rows_json(store::Statement rows, size_t longest_text, html::LinesByFile& named_lines) {
  Json objects = Json::array();
  while (rows.step()) {
    Json& object = objects.emplace_back();
    for (int column = 0; const Cell& cell : current_row(rows)) {
      const std::string name(rows.column_name(column++));
      const auto text_json = [&](const std::string& text) -> Json {
        if (name == "file") named_lines[text].insert(profile::clamped(rows.integer(rows.column("line"))));
        return shown_text(name == "short_name" ? kernel_label(text) : text,
                          name == "file" ? kLongestName : longest_text);
      };
      object[name] =
          std::visit(Overloaded{text_json, [](int64_t value) { return Json(value); },
                                [](double value) { return Json(value); }, [](auto) { return Json(); }},
                     cell);
    }
  }
  return objects;
}

// A file whose lines would make the page too large is left out.
Json sources_json(const std::map<std::string, html::SourceText>& sources) {
  size_t room_bytes = 1'500'000;
  Json files = Json::array();
  for (const auto& [file, text] : sources) {
    std::map<std::string, std::string> lines;
    for (const auto& [number, line] : text) lines[std::to_string(number)] = line;
    const size_t bytes = inert_json(lines).size();
    if (bytes > room_bytes) continue;
    room_bytes -= bytes;
    files.push_back(Json::array({shown_text(file, kLongestName), lines}));
  }
  return files;
}

template <typename RowId>
std::set<RowId> ids_of(const Json& rows) {
  std::set<RowId> ids;
  for (const Json& row : rows) {
    if (row["id"].is_number()) ids.emplace(row["id"].get<int64_t>());
  }
  return ids;
}

Json page_json(const store::Database& database, const std::optional<std::string>& source_root) {
  Json page{{"overview", overview_json(database)}};
  html::LinesByFile named_lines;
  const auto add = [&](const std::string& name, size_t longest_text) {
    page[name] = rows_json(database.prepare(html::with_members(report_file("html/data/" + name + ".sql"))),
                           longest_text, named_lines);
  };
  for (const char* name : {"failures", "findings"}) add(name, kLongestProse);
  for (const char* name : {"facts", "remainders", "lines", "launch_sites", "ranges", "allocations"})
    add(name, kLongestName);
  page["kernels"] =
      rows_json(database.prepare(profile_file("sql/kernel_totals.sql")), kLongestName, named_lines);
  if (profile::Trust(database).lacks_processes()) page["facts"][0]["complete"] = 0;
  page["sources"] = sources_json(html::source_lines(database, named_lines, source_root));

  html::add_drawing(
      database,
      {ids_of<AllocationId>(page["allocations"]), ids_of<NameId>(page["kernels"]),
       ids_of<SiteId>(page["lines"]), ids_of<SiteId>(page["launch_sites"]), ids_of<RangeId>(page["ranges"])},
      page);
  return page;
}

}  // namespace

void write_html(const store::Database& database, const std::optional<std::string>& source_root,
                std::FILE* stream) {
  std::string script;
  for (const EmbeddedFile& file : report_files()) {
    if (file.name.ends_with(".js")) script += file.text;
  }
  std::string page = replaced(report_file("html/page/index.html"), "/* script */", script);
  page = replaced(page, "/* style */", report_file("html/page/style.css"));
  // Last, since users' text may look like a placeholder.
  page = replaced(page, "/* data */", inert_json(page_json(database, source_root)));
  std::fwrite(page.data(), 1, page.size(), stream);
}

}  // namespace uvmprof::report

#include "report/escape.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/words.hpp"

namespace uvmprof::report {

std::string inert_json(const nlohmann::ordered_json& json) {
  const std::string text = json.dump(-1, ' ', true, nlohmann::ordered_json::error_handler_t::replace);
  // Only these two can end a script element or hide its end.
  return replaced(replaced(text, "</", "\\u003c/"), "<!", "\\u003c!");
}

std::string json_string(std::string_view text) { return inert_json(text); }

std::string html_content(std::string_view text) {
  return replaced(replaced(replaced(printable(text), "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

std::string valid_utf8(std::string_view text) { return nlohmann::ordered_json::parse(json_string(text)); }

std::string csv_field(std::string_view text) {
  const std::string_view content = trimmed(text);
  std::string field =
      !content.empty() && std::string_view("=+-@").find(content[0]) != std::string_view::npos ? "'" : "";
  for (size_t at = 0; (at = text.find('\n')) != std::string_view::npos; text.remove_prefix(at + 1)) {
    field += printable(text.substr(0, at)) + '\n';
  }
  field += printable(text);
  // Some spreadsheets split at semicolons, which would let a formula begin in mid-field.
  if (field.find_first_of(",;\"\n") == std::string::npos) return field;
  return '"' + replaced(field, "\"", "\"\"") + '"';
}

}  // namespace uvmprof::report

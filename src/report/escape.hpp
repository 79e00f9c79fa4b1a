// Users' text, made inert for each kind of output.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace uvmprof::report {

// JSON in ASCII, which is safe inside <script> too. Invalid UTF-8 becomes U+FFFD.
std::string inert_json(const nlohmann::ordered_json& json);
std::string json_string(std::string_view text);

// For the content of an HTML element, not for an attribute.
std::string html_content(std::string_view text);

// The text, with U+FFFD for what is not UTF-8.
std::string valid_utf8(std::string_view text);

// One CSV field. What a spreadsheet would run as a formula gets a leading apostrophe, and control
// characters other than newlines are spelled out.
std::string csv_field(std::string_view text);

}  // namespace uvmprof::report

#pragma once

#include "base/embedded.hpp"

namespace uvmprof {

// Every .sql, .html, .css and .js file under src/report/, in name order, named like "by/kernel.sql".
std::span<const EmbeddedFile> report_files();

inline std::string_view report_file(std::string_view name) { return embedded_text(report_files(), name); }

}  // namespace uvmprof

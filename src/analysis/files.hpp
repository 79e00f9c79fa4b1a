#pragma once

#include "base/embedded.hpp"

namespace uvmprof {

// Every .sql file under src/analysis/, named like "crash/suspects.sql".
std::span<const EmbeddedFile> analysis_files();

inline std::string_view analysis_file(std::string_view name) { return embedded_text(analysis_files(), name); }

}  // namespace uvmprof

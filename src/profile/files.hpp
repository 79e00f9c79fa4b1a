#pragma once

#include "base/embedded.hpp"

namespace uvmprof {

// Every .sql file under src/profile/, named like "sql/launch.sql".
std::span<const EmbeddedFile> profile_files();

inline std::string_view profile_file(std::string_view name) { return embedded_text(profile_files(), name); }

}  // namespace uvmprof

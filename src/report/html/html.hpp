#pragma once

#include <cstdio>
#include <optional>
#include <string>

#include "store/database.hpp"

namespace uvmprof::report {

// One page that needs no other file and no network. Source files are read only under `source_root`.
void write_html(const store::Database& database, const std::optional<std::string>& source_root,
                std::FILE* stream);

}  // namespace uvmprof::report

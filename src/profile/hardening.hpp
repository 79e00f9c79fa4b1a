#pragma once

#include <cstdint>
#include <string>

#include "profile/upgrade.hpp"

namespace uvmprof::profile {

// Makes a file from anyone safe to query. No SQL stored in it runs: this build's views take the place of the
// file's, and tables that compute their values are refused. Work is limited in proportion to `file_bytes`.
store::Database hardened(store::Database database, const std::string& path, int64_t file_bytes,
                         Reading reading);

// For SQL that the user wrote, which may take any time and name views that they added to the file.
void allow_own_queries(const store::Database& database);

}  // namespace uvmprof::profile

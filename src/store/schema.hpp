#pragma once

#include <string_view>

#include "base/embedded.hpp"
#include "store/database.hpp"

namespace uvmprof {

// Every .sql file under schema/, in name order, named like "views/30_paging.sql".
std::span<const EmbeddedFile> schema_files();

}  // namespace uvmprof

namespace uvmprof::store {

inline constexpr int64_t kApplicationId = 0x55564d50;  // "UVMP"
inline constexpr int64_t kFormatVersion = 1;

// Runs, in name order, each schema file whose name begins with `prefix`.
void execute_schema(Database& database, std::string_view prefix);

// Makes the tables and views of an empty profile.
void create_schema(Database& database);

}  // namespace uvmprof::store

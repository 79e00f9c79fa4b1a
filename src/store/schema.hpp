#pragma once

#include <string_view>
#include <vector>

#include "base/embedded.hpp"
#include "store/database.hpp"

namespace uvmprof {

// Every .sql file under schema/, in name order, named like "views/30_paging.sql".
std::span<const EmbeddedFile> schema_files();

}  // namespace uvmprof

namespace uvmprof::store {

inline constexpr int64_t kApplicationId = 0x55564d50;  // "UVMP"
inline constexpr int64_t kFormatVersion = 2;

// Runs, in name order, each schema file whose name begins with `prefix`.
void execute_schema(Database& database, std::string_view prefix);

// Makes the tables and views of an empty profile.
void create_schema(Database& database);

// The columns of a table in the file that is attached as `schema`; none if it has no such table.
std::vector<std::string> columns_of(const Database& database, std::string_view schema,
                                    std::string_view table);

// Gives a profile of an older format today's tables, as temporary views. The file is not changed.
void supply_newer_tables(Database& database);

}  // namespace uvmprof::store

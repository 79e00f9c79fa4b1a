// The one place that knows of older formats. A file is never rewritten: each of today's tables is read from
// it through a query.
//
// A table or column that the file lacks reads as empty or NULL. Any other change needs a query in
// schema/upgrades/VERSION/TABLE.sql, in which `old` is the file.
#pragma once

#include "store/database.hpp"

namespace uvmprof::profile {

// What to select from, to read the file that is attached as `file` with that table's columns of today.
std::string upgraded_table(const store::Database& database, std::string_view file, std::string_view table);

// Hides the tables of an older main file behind temporary views.
void upgrade(store::Database& database);

}  // namespace uvmprof::profile

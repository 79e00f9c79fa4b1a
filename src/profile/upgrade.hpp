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

// How much of a profile a command reads. Working out an old one's transfers takes time, which totals spare.
enum class Reading : uint8_t { totals, everything };

// Hides the tables of an older main file behind temporary ones, or behind views.
void upgrade(store::Database& database, Reading reading);

}  // namespace uvmprof::profile

#pragma once

#include <string_view>

#include "report/table.hpp"
#include "store/database.hpp"

namespace uvmprof::report {

// A table shows a user's values as they are, and those of a named query in readable units.
enum class Author { user, uvmprof };

// Runs SQL and prints its rows. Whatever could write, or reach another file, is refused,
// and the connection stays that way. A table may come from each of several statements; CSV and JSON take one.
void print_query(const store::Database& database, std::string_view sql, const Terminal& terminal,
                 Format format, Author author);

}  // namespace uvmprof::report

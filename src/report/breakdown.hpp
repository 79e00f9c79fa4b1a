// `report --by`: one grouping of the totals, costliest first.
#pragma once

#include <cstdint>
#include <string_view>

#include "report/table.hpp"

namespace uvmprof::report {

// `by` is a word of the command line, such as host-line.
void print_breakdown(const store::Database& database, std::string_view by, int64_t most_rows,
                     const Terminal& terminal, Format format);

// What some tables have shown that needs a word of explanation.
struct Legend {
  bool unrecorded = false;
  bool sampled = false;
  bool approximate = false;
  bool paging_exceeds_time = false;

  void print(const Terminal& terminal) const;
};

// A table of the current row and the rest. The columns from `attribution` on are not shown: it becomes a
// label in the first, and rows of host lines go on with `approximate_faults`.
void print_attributed(store::Statement& rows, std::string_view by, const Terminal& terminal, Legend& legend);

// Says so if a table was cut short.
void print_cut_note(int64_t most_rows, int64_t all_rows, const Terminal& terminal);

// Says so if faults or migrations are missing from some process's recording.
void print_incomplete_note(const store::Database& database, const Terminal& terminal);

}  // namespace uvmprof::report

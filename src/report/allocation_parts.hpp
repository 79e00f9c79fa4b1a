// `report --by offset` and `--by argument`, for a pool that does not name its blocks. With no id, each takes
// the costliest allocation.
#pragma once

#include "profile/vocabulary.hpp"
#include "report/table.hpp"

namespace uvmprof::report {

void print_by_offset(const store::Database& database, AllocationId id, const Terminal& terminal,
                     Format format);
void print_by_argument(const store::Database& database, AllocationId id, int64_t most_rows,
                       const Terminal& terminal, Format format);

}  // namespace uvmprof::report

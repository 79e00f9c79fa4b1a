// Paging inside one allocation, for a pool that does not say how it is carved up. These read the events
// themselves, so they take longer than the totals.
#pragma once

#include <cstdint>
#include <optional>

#include "report/table.hpp"

namespace uvmprof::report {

// Equal slices of the allocation; the costliest allocation if none is given.
void print_by_offset(const store::Database& database, std::optional<int64_t> allocation,
                     const Terminal& terminal, Format format);

// What each kernel faulted in, under the nearest of its pointer arguments at or below the address.
void print_by_argument(const store::Database& database, std::optional<int64_t> allocation, int64_t most_rows,
                       const Terminal& terminal, Format format);

}  // namespace uvmprof::report

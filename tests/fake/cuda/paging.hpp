// Where each managed page is, and the faults and migrations that follow from using it.
#pragma once

#include <cuda.h>

#include "cuda/events.hpp"

namespace fake {

struct Range {
  uint64_t start;
  uint64_t end;
};

// Both take as long as their faults would, and return false after a fatal one.
bool gpu_access(Processor gpu, Client client, Range range, Access access);
bool cpu_access(Range range, Access access, uint64_t pc, bool gpu_owns_memory);

void prefetch(Range range, Processor to);
void advise(Range range, CUmem_advise advice, Processor processor);

// Whole blocks.
void add_managed_range(Range range);
void remove_managed_range(Range range);

}  // namespace fake

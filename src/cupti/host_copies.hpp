// A CPU fault inside memcpy or memset carries only the C library's address. To name the caller, the
// program's and MPI's own calls of those functions are redirected through a check for managed memory.
#pragma once

#include <cstdint>

namespace uvmprof::cupti {

// `context` is 0 for memory that outlives contexts.
void watch_host_copies(uint64_t address, uint64_t bytes, uint32_t context);
void unwatch_host_copies(uint64_t address);
void unwatch_host_copies_of(uint32_t context);

// Small copies are noted only a few hundred times between calls of this, so that a tight loop stays fast.
// The rest are counted as a doubt.
void renew_host_copy_budget();

}  // namespace uvmprof::cupti

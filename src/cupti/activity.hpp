// CUPTI's activity records: when work ran on the GPU, static variables and, as one source, paging.
#pragma once

#include <cstdint>
#include <string>

namespace uvmprof::cupti {

// Supplies the buffers and, with `launch_times`, asks for records of work and variables. False if CUPTI
// refuses.
bool start_activity(bool launch_times);

// `kinds` holds record::EventKind bits. Returns what went wrong, or nothing. CUDA must be initialised.
std::string start_paging_activity(uint32_t kinds);

// Journals the records that are complete. Returns a time before which all records have been journalled.
int64_t flush_complete_activity();

// Journals every record, finished or not. Only for the end, or after the context has died.
void flush_all_activity();

// CUPTI cannot stop its paging records cheaply, so outside the window they are dropped here.
void keep_paging_activity_between(int64_t open_ns, int64_t close_ns);

}  // namespace uvmprof::cupti

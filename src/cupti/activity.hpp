// CUPTI's activity records: when work ran on the GPU, static variables and, as one source, paging.
#pragma once

#include <cupti_result.h>

#include <cstdint>
#include <string>

#include "record/records.hpp"

namespace uvmprof::cupti {

std::string result_name(CUptiResult result);

// The number that paging records from CUPTI give a GPU. It is above all of the driver's own, since one
// process may use both sources in turn.
constexpr record::ProcessorIndex cupti_processor(uint32_t ordinal) {
  return static_cast<record::ProcessorIndex>(ordinal + 256);
}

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

// Chooses where paging events come from, and moves them and CUPTI's records into the journal.
#pragma once

#include <string>

namespace uvmprof::cupti {

// Once CUDA is initialised. If something is in the way of CUPTI, only the driver can be asked.
void start_paging_source(const std::string& cupti_obstacle);

// A context has been created, which may have registered a GPU with the driver.
void record_processors();

// cudaProfilerStart and cudaProfilerStop.
void set_profiler_started(bool started);

// Has the driver publish its deferred events, for uvmprof to read once the process is gone.
// Async-signal-safe.
void publish_before_death();

// Journals what is still held. At exit.
void finish_paging_source();

}  // namespace uvmprof::cupti

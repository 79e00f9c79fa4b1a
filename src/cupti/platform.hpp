#pragma once

namespace uvmprof::cupti {

void record_versions();

// Calls CUDA, so it is for one of the collector's own threads. Each GPU is also declared as the
// processor that CUPTI's paging records call it.
void record_devices();

}  // namespace uvmprof::cupti

// Failed calls. A runtime call makes driver calls, some of which fail by design, so a failure is recorded
// only when it reaches the program, and under the name that the program used.
#pragma once

#include "cupti/hooks.hpp"

namespace uvmprof::cupti {

void on_runtime_call(CUpti_CallbackId id, const CUpti_CallbackData& data);
void on_driver_failure(const Call& call, CUresult result);

// The runtime function that is making this driver call, or else the driver function itself.
record::TextId api_name(const Call& call);

// Journals the address space, the first few times that it is asked.
void record_host_mappings();

}  // namespace uvmprof::cupti

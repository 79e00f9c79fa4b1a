// How a CallSource reports the program's calls. Call these on the program's thread, under guarded(). Streams,
// graph nodes and runtime calls have their own reports, in the headers below.
#pragma once

#include "collector/hooks/failures.hpp"
#include "collector/hooks/graphs.hpp"
#include "collector/hooks/kernel_parameters.hpp"
#include "collector/hooks/streams.hpp"

namespace uvmprof::collector {

void enter_driver_call(ThreadState& thread, const ApiCall& api);
void exit_driver_call(ThreadState& thread, const ApiCall& api, CUresult result);

void on_context_created(Collector& collector, CUcontext context);

// While its handle is still valid.
void on_context_destroyed(ThreadState& thread, CUcontext context);

}  // namespace uvmprof::collector

#pragma once

#include "record/records.hpp"

namespace uvmprof::cupti::python {

// The calling thread's script frames around `native`, or `native` itself if it has none.
record::StackId with_script_frames(record::StackId native);

}  // namespace uvmprof::cupti::python

#pragma once

#include "record/records.hpp"

namespace uvmprof::cupti {

// The calling thread's stack, journalled the first time that it is seen.
record::StackId current_stack();

}  // namespace uvmprof::cupti

// What uvmprof says when a failure cannot be caught, as when memory runs out on another thread.
#pragma once

#include <string_view>

namespace uvmprof::cli {

// From now on such a failure names its cause, waits for the program, and exits with 1.
void catch_fatal_errors();

// What the user can do after one.
void set_next_step_after_fatal_error(std::string_view next_step);

}  // namespace uvmprof::cli

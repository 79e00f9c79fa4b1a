#pragma once

#include <functional>
#include <span>

#include "record/records.hpp"

namespace uvmprof::cupti {

// The calling thread's stack, journalled the first time that it is seen.
record::StackId current_stack();

// What `ask` said of the calling thread's return addresses, innermost first, when this stack was first seen.
uint32_t cached_by_stack(const std::function<uint32_t(std::span<const uint64_t>)>& ask);

}  // namespace uvmprof::cupti

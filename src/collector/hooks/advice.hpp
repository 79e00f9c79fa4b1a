#pragma once

#include <span>

#include "collector/hooks/call.hpp"

namespace uvmprof::collector {

// The contents of these ranges are dropped, with no event from the driver.
void record_discards(const Call& call, std::span<const CUdeviceptr> starts, const size_t* sizes,
                     int64_t time_ns);

}  // namespace uvmprof::collector

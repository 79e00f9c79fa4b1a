#pragma once

#include <cuda.h>

#include "record/records.hpp"

namespace uvmprof::collector {

// The driver's and the runtime's location structs are alike.
template <typename Location>
int32_t device_of(const Location& location) {
  return static_cast<int>(location.type) == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : record::kHost;
}

// The destination of a prefetch, or the subject of advice, in either generation of those calls.
template <typename Parameters>
int32_t device_named_by(const Parameters& parameters) {
  static_assert(CU_DEVICE_CPU == record::kHost);
  if constexpr (requires { parameters.location; }) {
    return device_of(parameters.location);
  } else if constexpr (requires { parameters.dstDevice; }) {
    return parameters.dstDevice;
  } else {
    return parameters.device;
  }
}

}  // namespace uvmprof::collector

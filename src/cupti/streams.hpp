#pragma once

#include "cupti/hooks.hpp"

namespace uvmprof::cupti {

// CUPTI's number for a stream of the calling context. The stream is journalled when first seen.
uint32_t stream_id(const Call& call, CUstream stream);

// The stream that a call names; the default stream if it names none.
template <typename Parameters>
CUstream stream_of(const Parameters& parameters) {
  if constexpr (requires { parameters.hStream; }) return parameters.hStream;
  return nullptr;
}

// Stream handles are reused, so this is called when one is destroyed.
void forget_stream_handles();

// Journals that the call, which is returning, has waited for what was launched on `stream` before it.
void record_wait(const Call& call, uint32_t stream);

}  // namespace uvmprof::cupti

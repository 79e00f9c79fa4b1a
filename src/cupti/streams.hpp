#pragma once

#include "cupti/hooks.hpp"

namespace uvmprof::cupti {

// CUPTI's numbers for a stream and for the context that owns it, which need not be the caller's.
struct StreamId {
  uint32_t context;
  uint32_t stream;  // 0 if CUPTI does not know it
};

StreamId stream_id(const Call& call, CUstream stream);

// The context that work on this stream runs in.
CUcontext context_of(const Call& call, CUstream stream);

// The stream that a call names; the default stream if it names none.
template <typename Parameters>
CUstream stream_of(const Parameters& parameters) {
  if constexpr (requires { parameters.hStream; }) return parameters.hStream;
  if constexpr (requires { parameters.stream; }) return parameters.stream;
  return nullptr;
}

void on_stream_created(CUstream stream, CUcontext context);

// Handles are reused. Null stands for all the streams of that context.
void on_stream_destroyed(CUstream stream, CUcontext context);

}  // namespace uvmprof::cupti

#pragma once

#include <map>

#include "collector/hooks/call.hpp"

namespace uvmprof::collector {

// The numbers of a stream and of the context that owns it, which need not be the caller's.
struct StreamId {
  uint32_t context;
  uint32_t stream;  // 0 if it is not known
};

// Which context each stream belongs to. A CallSource reports streams here as they come and go.
class StreamOwners {
 public:
  void add(CUstream stream, CUcontext context);
  void forget(CUstream stream);
  void forget_context(CUcontext context);

  // The context that work on this stream runs in.
  CUcontext context_of(CUstream stream, CUcontext callers);

  // Rises when a stream is destroyed, as its handle is reused.
  uint32_t epoch() const { return epoch_.load(std::memory_order_relaxed); }

 private:
  std::atomic<uint32_t> epoch_ = 0;
  std::mutex mutex_;
  std::unordered_map<CUstream, CUcontext> contexts_;
};

// For one thread.
struct StreamIdCache {
  uint32_t epoch = 0;
  std::map<std::pair<uint32_t, CUstream>, StreamId> ids;  // by the caller's context and the handle
};

StreamId stream_id(const Call& call, CUstream stream);

// Replaces null by the default stream that it means in this call.
inline CUstream explicit_stream(const Call& call, CUstream stream) {
  if (stream != nullptr) return stream;
  return call.per_thread_stream ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

// The stream that a call names; null if it names none.
template <typename Parameters>
CUstream stream_of(const Parameters& parameters) {
  if constexpr (requires { parameters.hStream; }) return parameters.hStream;
  if constexpr (requires { parameters.stream; }) return parameters.stream;
  return nullptr;
}

}  // namespace uvmprof::collector

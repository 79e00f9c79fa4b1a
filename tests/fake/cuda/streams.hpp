// Contexts, and streams that each run their work on a thread. CUDA's handles point at these.
#pragma once

#include <cuda.h>

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cuda/events.hpp"

namespace fake {

using Context = CUctx_st;
using Stream = CUstream_st;

struct Work {
  enum class Kind { kernel, memcpy, memset, prefetch } kind;
  std::function<void()> body;
  const char* symbol = nullptr;
  uint64_t graph_node = 0;
  uint32_t correlation = 0;
  Stream* stream = nullptr;
  uint64_t order = 0;
  std::atomic<int64_t> start_ns = 0;
  std::atomic<int64_t> end_ns = 0;
};

// What this thread is running, if it is a stream's.
extern thread_local Work* running_work;

Stream* create_stream(Context& context, bool blocking);
void enqueue(Stream& stream, const std::shared_ptr<Work>& work);

// Waits for one stream, or with none for all of the context's, and returns the context's error.
CUresult synchronize(Context& context, Stream* stream);

bool is_idle(const Stream& stream);
bool has_unsynchronized_kernel();

}  // namespace fake

struct CUctx_st {
  uint32_t id;
  int device;
  fake::Stream* legacy_stream = nullptr;
  std::atomic<CUresult> error = CUDA_SUCCESS;  // once set, nothing more runs
};

struct CUstream_st {
  uint32_t id;
  fake::Context* context;
  bool blocking;
  CUgraph capture = nullptr;
  bool has_unsynchronized_kernel = false;
  std::deque<std::shared_ptr<fake::Work>> queue;
};

struct CUfunc_st {
  std::string symbol;
  std::vector<size_t> parameter_bytes;
  std::function<void(void**)> body;
};

struct CUgraphNode_st {
  uint64_t id;
  CUDA_KERNEL_NODE_PARAMS launch;
  std::shared_ptr<void> parameters;  // owns launch.kernelParams
};

struct CUgraph_st {
  uint32_t id;
  std::deque<CUgraphNode_st> nodes;
};

struct CUgraphExec_st : CUgraph_st {};

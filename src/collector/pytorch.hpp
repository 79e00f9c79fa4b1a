// Two calls from one of PyTorch's libraries to another are redirected: the caching allocator's report of each
// block, and the start of a backward pass. PyTorch's own hooks would need its headers, or a Python frame for
// each call. A mangled name holds the parameters' types, so a version that changes them is left alone.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "collector/plt_patching.hpp"
#include "collector/python/script_stack.hpp"

namespace uvmprof::collector {

class PyTorch {
 public:
  // For each new stack. The allocator takes a segment from CUDA before it reports its first block.
  void hook_libraries_in(std::span<const uint64_t> return_addresses);

  void begin_backward(uint32_t thread, std::shared_ptr<const python::SavedFrames> caller);
  void end_backward(uint32_t thread);

  // The script that waits for autograd's threads. Null if none does, or if several do at different places.
  std::shared_ptr<const python::SavedFrames> backward_caller();

 private:
  AwaitedLibrary allocator_{"/libc10_cuda.so"};
  AwaitedLibrary bindings_{"/libtorch_python.so"};
  std::mutex mutex_;
  std::map<uint32_t, std::shared_ptr<const python::SavedFrames>> callers_;  // by thread
};

bool is_autograd_thread();

}  // namespace uvmprof::collector

// Makes a hint's driver calls, where they are safe.
//
// They are made inside a CUPTI callback, which CUPTI's guide does not provide for. The callbacks that they
// raise in turn are ignored, and the driver's API leaves no error behind for cudaGetLastError.
#pragma once

#include <mutex>
#include <unordered_map>

#include "collector/hooks/call.hpp"
#include "record/plan_outcome.hpp"

namespace uvmprof::collector::hints {

struct Injection {
  record::HintAction action;
  uint64_t address;
  uint64_t bytes;
  CUstream stream;
};

bool is_capturing(CUstream stream);
bool is_idle(CUstream stream);

class Injector {
 public:
  // The GPU is that of the current context. If the process is being recorded, so is the hint.
  record::HintResult inject(const Call& call, const Injection& injection);

 private:
  struct FreeMemory {
    uint64_t bytes = 0;
    int64_t asked_ns = 0;
  };

  bool reserve(CUdevice device, uint64_t bytes);

  std::mutex mutex_;
  std::unordered_map<CUdevice, FreeMemory> free_memory_;
};

}  // namespace uvmprof::collector::hints

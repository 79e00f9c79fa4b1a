#pragma once

#include <span>

#include "cupti/hooks.hpp"

namespace uvmprof::cupti {

struct LaunchDetails {
  std::span<const record::Argument> arguments;
  uint32_t graph = 0;
  uint32_t executions = 1;
};

// Journals work on entry to its call, so that it is known even if the call never returns.
void record_launch(Call& call, CUstream stream, record::Work work, const LaunchDetails& details = {});

void record_outcome(const Call& call, record::Outcome outcome);

record::Work describe_copy(const CUDA_MEMCPY3D& copy);

// The bytes from the first to the last of `rows` rows.
constexpr uint64_t strided_bytes(uint64_t row_bytes, uint64_t pitch, uint64_t rows) {
  return rows == 0 ? 0 : (rows - 1) * pitch + row_bytes;
}

}  // namespace uvmprof::cupti

#pragma once

#include <cstdint>

namespace uvmprof {

// The driver keeps state for each small page, maps memory in blocks, and never moves or speculates across
// the edge of a block.
inline constexpr int64_t kPageBytes = int64_t{4} << 10;
inline constexpr int64_t kBlockBytes = int64_t{2} << 20;

}  // namespace uvmprof

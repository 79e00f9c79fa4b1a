#pragma once

#include <cstdint>
#include <ctime>

namespace uvmprof::record {

inline constexpr int64_t kMicrosecond = 1'000;
inline constexpr int64_t kMillisecond = 1'000'000;
inline constexpr int64_t kSecond = 1'000'000'000;
// Only a damaged record is this late, and arithmetic on such a time could overflow.
inline constexpr int64_t kLatestNs = int64_t{1} << 61;

// The default is the clock that the UVM driver stamps its events with.
int64_t now_ns(clockid_t clock = CLOCK_MONOTONIC_RAW);

}  // namespace uvmprof::record

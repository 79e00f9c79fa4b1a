// When a fault was raised, from the GPU's own clock.
//
// The driver may reach a fault milliseconds late, even after its kernel has ended, so the host's time alone
// can point at the next kernel. The offset between the clocks is bounded from both sides: a fault is raised
// before the driver sees it, and a replay runs after the driver orders it. The bounds loosen as the clocks
// drift.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace uvmprof::analysis {

// When something happened, as far as is known.
struct Interval {
  int64_t earliest_ns;
  int64_t latest_ns;
};

class GpuClock {
 public:
  Interval raised(int64_t host_ns, int64_t gpu_ns) {
    if (!is_plausible(gpu_ns)) return {host_ns, host_ns};
    const int64_t seen = gpu_ns - host_ns;
    if (!least_ || seen >= least_->offset_ns - drift(*least_, host_ns)) least_ = {seen, host_ns};
    // Crossed bounds mean that a clock has jumped.
    if (most_ && most_->offset_ns + drift(*most_, host_ns) < seen) most_.reset();
    const int64_t latest_ns = gpu_ns - (least_->offset_ns - drift(*least_, host_ns));
    return {most_ ? std::min(latest_ns, gpu_ns - (most_->offset_ns + drift(*most_, host_ns))) : latest_ns,
            latest_ns};
  }

  // The earliest that the replay can have run.
  int64_t replayed(int64_t host_ns, int64_t gpu_ns) {
    if (!is_plausible(gpu_ns)) return host_ns;
    const int64_t seen = gpu_ns - host_ns;
    if (!most_ || seen <= most_->offset_ns + drift(*most_, host_ns)) most_ = {seen, host_ns};
    if (least_ && least_->offset_ns - drift(*least_, host_ns) > seen) least_.reset();
    return gpu_ns - (most_->offset_ns + drift(*most_, host_ns));
  }

 private:
  struct Bound {
    int64_t offset_ns;
    int64_t at_ns;
  };

  static bool is_plausible(int64_t gpu_ns) { return gpu_ns > 0 && gpu_ns < int64_t{1} << 62; }

  // 100 parts in a million: two ordinary crystals at their worst.
  static int64_t drift(Bound bound, int64_t now_ns) {
    return std::max<int64_t>(0, now_ns - bound.at_ns) / 10'000;
  }

  std::optional<Bound> least_;
  std::optional<Bound> most_;
};

}  // namespace uvmprof::analysis

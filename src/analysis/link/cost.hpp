// The one rule for what a transfer cost. Totals, findings and comparisons only add these up.
//
// A fault costs its service time, which includes the copies that it caused, and a prefetch costs its copies.
// Where faults were not timed, their copies stand in. CUPTI gives one address for a whole batch, so there a
// launch's batches are shared among its buffers by the bytes that moved:
//
//   launch k   [ batches: 8 ms ]   x moved 8 MiB, y moved 24 MiB   ->   x costs 2 ms, y costs 6 ms
//
// Batches that could be one of several launches' go to whatever moved meanwhile. No share is less than the
// transfer's copy time, since CUPTI can lose the batches and keep the copies.
#pragma once

#include <span>

#include "profile/rows/paging.hpp"

namespace uvmprof::analysis {

struct LinkedTransfer {
  profile::TransferRow* row;
  profile::TransferShapeRow shape;
};

class CostRule {
 public:
  // Sets cost_ns of the next transfers of one process.
  void apply(std::span<const LinkedTransfer> transfers);

 private:
  int64_t own_cost_ns(const LinkedTransfer& transfer) const;

  // Whether some fault of that side has had a time of its own, as opposed to that of a sampled batch.
  bool times_cpu_faults_ = false;
  bool times_gpu_faults_ = false;
};

}  // namespace uvmprof::analysis

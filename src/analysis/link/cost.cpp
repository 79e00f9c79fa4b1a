#include "analysis/link/cost.hpp"

#include <map>

#include "base/range.hpp"

namespace uvmprof::analysis {
namespace {

struct SampledBatches {
  std::vector<profile::TransferRow*> rows;
  int64_t service_ns = 0;
  RangeSet times;
  std::vector<profile::TransferRow*> moves;
  int64_t moved_bytes = 0;

  void add_move(profile::TransferRow& move) {
    moves.push_back(&move);
    moved_bytes += move.bytes;
  }
};

bool is_sampled(const LinkedTransfer& transfer) { return transfer.shape.allocation_link == Link::sampled; }

void share_sampled_time(std::span<const LinkedTransfer> transfers) {
  std::map<LaunchId, SampledBatches> by_launch;  // under no launch, those that could be several's
  for (const LinkedTransfer& transfer : transfers) {
    if (!is_sampled(transfer)) continue;
    profile::TransferRow& row = *transfer.row;
    SampledBatches& batches =
        by_launch[transfer.shape.launch_link < Link::sampled ? row.launch_id : LaunchId()];
    batches.rows.push_back(&row);
    batches.service_ns += row.cost_ns;
    batches.times.add({row.first_ns, row.last_ns + 1});
  }
  if (by_launch.empty()) return;

  SampledBatches& common = by_launch[{}];
  std::vector<profile::TransferRow*> moves;
  for (const auto& [row, shape] : transfers) {
    if (shape.initiator != Initiator::gpu_fault || row->bytes == 0) continue;
    moves.push_back(row);
    row->cost_ns = 0;
    const auto own = by_launch.find(row->launch_id);
    if (own != by_launch.end()) own->second.add_move(*row);
    if (row->launch_id && common.times.share_of({row->first_ns, row->last_ns + 1}) > 0) common.add_move(*row);
  }
  for (const auto& [launch, batches] : by_launch) {
    if (batches.moves.empty()) continue;
    for (profile::TransferRow* row : batches.rows) row->cost_ns = 0;
    for (profile::TransferRow* move : batches.moves) {
      const double share = static_cast<double>(move->bytes) / static_cast<double>(batches.moved_bytes);
      move->cost_ns += static_cast<int64_t>(share * static_cast<double>(batches.service_ns));
    }
  }
  for (profile::TransferRow* move : moves) move->cost_ns = std::max(move->cost_ns, move->copy_ns);
}

}  // namespace

int64_t CostRule::own_cost_ns(const LinkedTransfer& transfer) const {
  const auto& [row, shape] = transfer;
  if (row->service_ns) return *row->service_ns;
  switch (shape.initiator) {
    case Initiator::prefetch_call: return row->copy_ns;
    case Initiator::cpu_fault: return times_cpu_faults_ ? 0 : row->copy_ns;
    case Initiator::gpu_fault: return times_gpu_faults_ ? 0 : row->copy_ns;
    case Initiator::unknown: return times_cpu_faults_ || times_gpu_faults_ ? 0 : row->copy_ns;
    default: return 0;  // the driver's own moves
  }
}

void CostRule::apply(std::span<const LinkedTransfer> transfers) {
  for (const LinkedTransfer& transfer : transfers) {
    if (!transfer.row->service_ns || is_sampled(transfer)) continue;
    (transfer.shape.initiator == Initiator::cpu_fault ? times_cpu_faults_ : times_gpu_faults_) = true;
  }
  for (const LinkedTransfer& transfer : transfers) transfer.row->cost_ns = own_cost_ns(transfer);
  share_sampled_time(transfers);
}

}  // namespace uvmprof::analysis

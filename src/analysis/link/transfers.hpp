// Writes faults and migrations, and sums them into transfers: what moved, who asked, and what it cost.
//
// A migration joins the transfer of the fault behind it, so one launch on one buffer is one row:
//
//   fault on x by k    move 4 KiB of x    move 60 KiB of x    move 2 KiB of y, which lies next to x
//   \__________________ transfer 1: x, k ________________/    \__ transfer 2: y, k, no faults __/
//
// The time is all in transfer 1, since servicing a fault includes its copies.
#pragma once

#include "analysis/link/attribution.hpp"
#include "analysis/link/cost.hpp"
#include "analysis/link/gpu_clock.hpp"
#include "analysis/link/threads.hpp"

namespace uvmprof::analysis {

// Who is behind an event.
struct Origin {
  Initiator initiator = Initiator::unknown;
  record::Client client{};
  std::optional<bool> first_touch;
  AttributionPtr attribution;  // null if it has no launch
  DeviceId device;             // of a GPU fault
  // Of a CPU fault
  uint32_t thread = 0;
  HostLine line;
  RangeId range;
  LaunchId unsynchronized_launch;
};

struct Fault {
  FaultId id;  // none past the size cap, where it has no row
  int64_t time_ns;
  uint64_t address;
  Origin origin;
  record::Access access;
  int64_t count = 1;
  std::optional<int64_t> service_ns;
  uint64_t moved_bytes = 0;
  BatchId batch;
  Interval batch_time{};

  bool is_gpu() const { return origin.initiator == Initiator::gpu_fault; }
};

struct Route {
  Direction direction;
  DeviceId from;
  DeviceId to;

  bool operator==(const Route&) const = default;
  bool leaves_gpu() const {
    return direction == Direction::device_to_host || direction == Direction::device_to_device;
  }
  bool reaches_gpu() const {
    return direction == Direction::host_to_device || direction == Direction::device_to_device;
  }
};

// Part of a migration that lies in one allocation, or in none.
struct MigrationPart {
  int64_t start_ns;
  int64_t copy_ns;
  AddressRange range;
  Route route;
  record::MigrationCause cause;
  uint64_t returned_bytes = 0;
  uint64_t first_returned_bytes = 0;
  uint64_t refetched_bytes = 0;
  Allocation* allocation = nullptr;
  bool spans_a_crowd = false;  // of small allocations, in place of one
  Origin origin;
  Link best_link = Link::exact;  // to the origin
  bool has_fault = false;
  FaultId fault;  // none past the size cap
};

class Transfers {
 public:
  explicit Transfers(Process& process) : process_(process) {}

  void add(const Fault& fault);
  void add(const MigrationPart& part);

  // Whether enough is held that it should be flushed.
  bool is_large() const;

  // Resolves the links of the transfers so far, and writes them.
  void flush(bool trusts_clocks);
  void finish();

 private:
  // How a transfer without faults of its own differs from its origin's.
  struct Detour {
    AllocationId allocation;
    Link allocation_link;
    Link best_link;
    Route route;
  };

  struct Transfer {
    profile::TransferRow row;
    Origin origin;
    std::optional<Detour> detour;
    std::optional<Route> route;
    AddressRange faulted{};
    AddressRange moved{};
    BatchId last_batch;
    PageSet pages;
  };

  struct BatchShare {
    const Attribution* attribution;  // kept alive by its transfer
    BatchId batch;
    Interval time;
  };

  Transfer& transfer_of(const Origin& origin, int64_t time_ns, const std::optional<Detour>& detour = {});
  Transfer& transfer_of(const MigrationPart& part);
  profile::TransferShapeRow link(Transfer& transfer, bool trusts_clocks);
  TransferShapeId shape_id(const profile::TransferShapeRow& shape);
  CandidateSetId candidate_set(Attribution& attribution);
  void count_pages(const Transfer& transfer, const Links& links);
  void write_service_times();

  Process& process_;
  KeyMap<9, Transfer> transfers_;
  KeyMap<10, TransferShapeId> shapes_;
  ListMap<CandidateSetId> candidate_sets_;
  std::vector<profile::CandidateRow> candidates_;
  std::vector<uint64_t> candidates_key_;
  CostRule cost_rule_;
  std::vector<BatchShare> batch_shares_;
  size_t page_blocks_ = 0;

  PageSet process_pages_;
  std::map<NameId, PageSet> kernel_pages_;
  std::map<SiteId, PageSet> line_pages_;
};

}  // namespace uvmprof::analysis

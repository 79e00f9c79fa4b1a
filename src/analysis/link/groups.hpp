// Writes faults and migrations, and sums those that share their links into groups.
#pragma once

#include "analysis/link/attribution.hpp"
#include "analysis/link/gpu_clock.hpp"
#include "analysis/link/threads.hpp"

namespace uvmprof::analysis {

struct Fault {
  Id id;  // 0 past the size cap, where it has no row
  int64_t time_ns;
  uint64_t address;
  AttributionPtr attribution;
  record::Access access;
  bool is_gpu;
  record::Client client{};
  std::optional<bool> first_touch;
  int64_t count = 1;
  std::optional<int64_t> service_ns;
  uint64_t moved_bytes = 0;
  // GPU faults
  Id device = 0;
  Id batch = 0;
  Interval batch_time{};
  // CPU faults
  uint32_t thread = 0;
  HostLine line;
  Id range = 0;
  Id unsynchronized_launch = 0;
};

enum class Trigger : uint8_t { unknown, gpu_fault, cpu_fault, prefetch_call };

// Part of a migration that lies in one allocation, or in none.
struct Move {
  int64_t start_ns;
  int64_t copy_ns;
  AddressRange range;
  uint64_t refetched_bytes = 0;
  bool from_gpu;
  bool to_gpu;
  Id from_device;
  Id to_device;
  record::MigrationCause cause;
  Id allocation = 0;
  Trigger trigger = Trigger::unknown;
  AttributionPtr attribution;  // of its launch; null if it has none
  Link best_link = Link::exact;
  Id fault = 0;
  Id site = 0;
  Id range_id = 0;
};

class Groups {
 public:
  explicit Groups(Process& process) : process_(process) {}

  void add(const Fault& fault);
  void add(const Move& move);

  // Whether enough is held that it should be flushed.
  bool is_large() const;

  // Settles the links of the groups so far, and writes them.
  void flush(bool trusts_clocks);
  void finish();

 private:
  // When, where and under which ids a group's events lie.
  struct Extent {
    int64_t first_ns = INT64_MAX;
    int64_t last_ns = INT64_MIN;
    AddressRange addresses{};
    Id first_id = 0;
    Id last_id = 0;

    void include(int64_t time_ns, AddressRange range, Id id);
  };

  struct FaultGroup {
    Id id;
    Fault first;
    Extent extent;
    int64_t faults = 0;
    int64_t entries = 0;
    int64_t writes = 0;
    int64_t batches = 0;
    Id last_batch = 0;
    std::optional<int64_t> service_ns;
    uint64_t moved_bytes = 0;
    PageSet pages;
  };

  struct MoveGroup {
    Id id;
    Move first;
    Extent extent;
    int64_t migrations = 0;
    uint64_t bytes = 0;
    int64_t copy_ns = 0;
    uint64_t refetched_bytes = 0;
  };

  struct BatchShare {
    const Attribution* attribution;  // kept alive by its group
    Id batch;
    Interval time;
  };

  FaultGroup& group_of(const Fault& fault);
  Id candidate_set(Attribution& attribution);
  void write(const FaultGroup& group, bool trusts_clocks);
  void write(const MoveGroup& group, bool trusts_clocks);
  void count_pages(const FaultGroup& group, const Verdict& verdict);
  void write_service_times();

  Process& process_;
  KeyMap<7, FaultGroup> fault_groups_;
  KeyMap<7, MoveGroup> move_groups_;
  std::vector<BatchShare> batch_shares_;
  size_t page_blocks_ = 0;

  PageSet process_pages_;
  std::map<Id, PageSet> kernel_pages_;  // by name
  std::map<Id, PageSet> line_pages_;    // by site
};

}  // namespace uvmprof::analysis

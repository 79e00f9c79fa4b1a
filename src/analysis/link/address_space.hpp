// The allocations that are live at the time being linked, and the ranges of those that ended lately.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "analysis/link/page_set.hpp"
#include "analysis/link/process.hpp"

namespace uvmprof::analysis {

struct Allocation : std::enable_shared_from_this<Allocation> {
  Id id;
  AddressRange range;
  record::Allocate made;
  Id name = 0;
  Place place;
  Id pool = 0;
  bool is_variable = false;

  std::optional<int64_t> free_ns;
  record::EndReason end_reason{};
  Id free_site = 0;

  // Whether the GPU may reach it without moving or faulting, through a remote mapping or a copy.
  bool reachable_in_place = false;
  bool attached_to_host = false;
  Id attached_stream = 0;

  bool has_row_for_sure = false;  // something that was written refers to it
  PageSet cpu_pages;
  PageSet gpu_pages;

  // Whether it was freed on a stream or back to a pool, which does not wait for the work queued before that.
  bool lingers() const {
    return free_ns && end_reason != record::EndReason::context_destroyed &&
           (end_reason != record::EndReason::freed || pool != 0);
  }
};

using AllocationPtr = std::shared_ptr<Allocation>;

class AddressSpace {
 public:
  explicit AddressSpace(Process& process) : process_(process) {}

  void allocate(const record::Allocate& made);
  void add_variable(const record::Variable& variable);
  void advise(const record::Advise& advice);

  // Each returns what it ended.
  AllocationPtr free(const record::Free& freed);
  std::vector<AllocationPtr> destroy_context(const record::ContextDestroyed& destroyed);

  bool is_unused() const { return outer_.empty() && ended_.empty(); }

  // The innermost live allocation, or null.
  const AllocationPtr& at(uint64_t address) const;
  // The latest allocation to have ended there, or null.
  const AllocationPtr& ended_at(uint64_t address) const;

  // Appends the innermost live allocations that overlap the range.
  void overlapping(AddressRange range, std::vector<Allocation*>& out) const;

  // The first address after `address` at which at() gives another answer.
  uint64_t next_edge(uint64_t address) const;

  // An allocation's row is written once nothing refers to it, when its counts can no longer change.
  void write_finished();
  void finish();

 private:
  using ByAddress = std::map<uint64_t, AllocationPtr>;

  ByAddress& level_of(bool is_block, bool is_handle) {
    return is_handle ? handles_ : is_block ? blocks_ : outer_;
  }
  AllocationPtr insert(const record::Allocate& made, Id name);
  ByAddress::iterator end(ByAddress& level, ByAddress::iterator entry, int64_t time_ns,
                          record::EndReason reason, Id site);
  void write(const Allocation& allocation);

  Process& process_;
  std::vector<std::unique_ptr<Allocation>> finished_;
  bool finishing_ = false;
  ByAddress outer_;
  ByAddress blocks_;   // of pools
  ByAddress handles_;  // CUDA arrays, which have no address
  ByAddress ended_;
  std::deque<std::pair<uint64_t, Id>> ended_order_;
};

}  // namespace uvmprof::analysis

// Paging inside one allocation, summed by offset or by kernel argument.
//
// Both sums are fed alike. add_whole() takes a transfer at once if it lies inside one
// part. If it returns false, the transfer's events must be added one by one.
#pragma once

#include <map>

#include "profile/catalog.hpp"
#include "profile/events.hpp"

namespace uvmprof::profile {

// `ambiguous` is for a page that the arrays of two arguments share.
enum class ArgumentMatch : uint8_t { ambiguous, none, nearest };
constexpr auto words_of(ArgumentMatch) { return std::array{"ambiguous", "none", "nearest"}; }

// A slice, which has `bytes`, or a kernel's argument, which has an `attribution`.
struct PartRow {
  static constexpr auto kTable = "_parts";
  AllocationId allocation_id;
  NameId kernel_id;
  std::optional<ArgumentMatch> attribution;
  int64_t parameter = 0, parameter_offset = 0;
  int64_t offset = 0, bytes = 0;  // in the allocation
  int64_t gpu_faults = 0, cpu_faults = 0, to_device_bytes = 0, to_host_bytes = 0;
  UVMPROF_COLUMNS(allocation_id, kernel_id, attribution, parameter, parameter_offset, offset, bytes,
                  gpu_faults, cpu_faults, to_device_bytes, to_host_bytes)

  void add(const StoredTransfer& transfer, int64_t faults, int64_t moved_bytes);
};

// Up to 32 equal slices, each a power of two in size and at least a page.
class OffsetSums {
 public:
  OffsetSums(Catalog& catalog, AllocationId id);

  bool add_whole(const StoredTransfer& transfer);
  void add_fault(const StoredTransfer& transfer, int64_t address);
  void add_migration(const StoredTransfer& transfer, int64_t address, int64_t bytes);

  static size_t lookups() { return 0; }
  const std::vector<PartRow>& rows() const { return slices_; }

 private:
  // An allocation's first page may begin before it.
  int64_t offset_of(int64_t address) const { return std::max<int64_t>(address - address_, 0); }

  int64_t address_, bytes_, page_bytes_, slice_bytes_;
  std::vector<PartRow> slices_;
};

// GPU faults and what they moved, under the launch's nearest pointer argument at or below the address.
class ArgumentSums {
 public:
  ArgumentSums(Catalog& catalog, AllocationId id);

  bool add_whole(const StoredTransfer& transfer);
  void add_fault(const StoredTransfer& transfer, int64_t address);
  void add_migration(const StoredTransfer& transfer, int64_t address, int64_t bytes);

  // How many sets of arguments it has read.
  size_t lookups() const { return pointers_.size(); }
  std::vector<PartRow> rows() const;

 private:
  // By address, each with the row that counts from there to the next. The first is below every argument.
  using Pointers = std::map<int64_t, PartRow*>;

  const Pointers& pointers_of(const StoredTransfer& transfer);
  PartRow& row_of_page(const StoredTransfer& transfer, int64_t address);
  PartRow& row_for(NameId kernel_id, ArgumentMatch match, const Argument& argument = {});

  Catalog& catalog_;
  AllocationId id_;
  int64_t address_, bytes_, page_bytes_;
  std::map<std::pair<NameId, ArgumentSetId>, Pointers> pointers_;
  std::map<std::tuple<NameId, ArgumentMatch, int64_t, int64_t, int64_t>, PartRow> rows_;
};

}  // namespace uvmprof::profile

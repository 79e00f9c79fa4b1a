// Paging inside one allocation, summed by offset or by kernel argument.
//
// Both sums are fed alike, and know no database. add_whole() takes a transfer at once if it lies inside one
// part. If it returns false, the transfer's events must be added one by one.
#pragma once

#include <map>
#include <span>

#include "profile/catalog.hpp"
#include "profile/events.hpp"

namespace uvmprof::profile {

struct PartSum {
  int64_t gpu_faults = 0, cpu_faults = 0, to_device_bytes = 0, to_host_bytes = 0;

  void add(const StoredTransfer& transfer, int64_t faults, int64_t bytes);
};

// Up to 32 equal slices, each a power of two in size and at least a page.
class OffsetSums {
 public:
  OffsetSums(const Allocation& allocation, int64_t page_bytes);

  bool add_whole(const StoredTransfer& transfer);
  void add_fault(const StoredTransfer& transfer, int64_t address);
  void add_migration(const StoredTransfer& transfer, int64_t address, int64_t bytes);

  int64_t slice_bytes() const { return slice_bytes_; }
  const std::vector<PartSum>& slices() const { return slices_; }

 private:
  // An allocation's first page may begin before it.
  int64_t offset_of(int64_t address) const { return std::max<int64_t>(address - address_, 0); }

  int64_t address_, bytes_, page_bytes_, slice_bytes_;
  std::vector<PartSum> slices_;
};

// `ambiguous` is for a page that the arrays of two arguments share.
enum class ArgumentMatch : uint8_t { ambiguous, none, nearest };
constexpr auto words_of(ArgumentMatch) { return std::array{"ambiguous", "none", "nearest"}; }

struct ArgumentKey {
  NameId kernel_id;
  ArgumentMatch match;
  int64_t parameter = 0, parameter_offset = 0;
  int64_t offset = 0;  // in the allocation

  auto operator<=>(const ArgumentKey&) const = default;  // NOLINT(modernize-use-nullptr)
};

// GPU faults and what they moved, under the launch's nearest pointer argument at or below the address.
class ArgumentSums {
 public:
  // Asked once for each kernel and set of arguments, in the order of the parameters.
  using ArgumentsOf = std::function<std::span<const Argument>(ArgumentSetId)>;

  ArgumentSums(const Allocation& allocation, int64_t page_bytes, ArgumentsOf arguments_of);

  bool add_whole(const StoredTransfer& transfer);
  void add_fault(const StoredTransfer& transfer, int64_t address);
  void add_migration(const StoredTransfer& transfer, int64_t address, int64_t bytes);

  const std::map<ArgumentKey, PartSum>& rows() const { return rows_; }

 private:
  // By address, each with the row that counts from there to the next. The first is below every argument.
  using Pointers = std::map<int64_t, PartSum*>;

  const Pointers& pointers_of(const StoredTransfer& transfer);
  PartSum& row_of_page(const StoredTransfer& transfer, int64_t address);

  int64_t address_, bytes_, page_bytes_;
  ArgumentsOf arguments_of_;
  std::map<std::pair<NameId, ArgumentSetId>, Pointers> pointers_;
  std::map<ArgumentKey, PartSum> rows_;
};

// Feeds either sum from a profile, reading events only for the transfers that straddle parts.
template <typename Sums>
void add_allocation(const store::Database& database, AllocationId id, Sums& sums) {
  Transfers straddling;
  scan_transfers_of(database, id, [&](const StoredTransfer& transfer) {
    if (!sums.add_whole(transfer)) straddling.push_back(transfer);
    return true;
  });
  for_each_fault(database, straddling, [&](size_t position, const StoredFault& fault) {
    sums.add_fault(straddling[position], fault.address);
  });
  for_each_migration(database, straddling, [&](size_t position, const StoredMigration& migration) {
    sums.add_migration(straddling[position], migration.address, migration.bytes);
  });
}

}  // namespace uvmprof::profile

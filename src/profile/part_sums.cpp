#include "profile/part_sums.hpp"

#include <bit>

namespace uvmprof::profile {
namespace {

constexpr int64_t kMostSlices = 32;

int64_t page_start(int64_t address, int64_t page_bytes) { return address - address % page_bytes; }

auto at_or_below(const auto& pointers, int64_t address) { return std::prev(pointers.upper_bound(address)); }

bool is_upload_by_fault(const StoredTransfer& transfer) {
  return transfer.initiator == Initiator::gpu_fault && transfer.direction == Direction::host_to_device;
}

int64_t page_bytes_of(Catalog& catalog, AllocationId id) {
  return clamped(catalog.process(catalog.allocation(id).process_id).page_bytes);
}

}  // namespace

void PartRow::add(const StoredTransfer& transfer, int64_t faults, int64_t moved_bytes) {
  add_clamped(transfer.initiator == Initiator::cpu_fault ? cpu_faults : gpu_faults, faults);
  if (transfer.direction == Direction::host_to_device) add_clamped(to_device_bytes, moved_bytes);
  if (transfer.direction == Direction::device_to_host) add_clamped(to_host_bytes, moved_bytes);
}

OffsetSums::OffsetSums(Catalog& catalog, AllocationId id)
    : address_(clamped(catalog.allocation(id).address)),
      bytes_(clamped(catalog.allocation(id).bytes)),
      page_bytes_(page_bytes_of(catalog, id)) {
  const int64_t least_bytes = std::max(page_bytes_, (bytes_ + kMostSlices - 1) / kMostSlices);
  slice_bytes_ = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(least_bytes)));
  for (int64_t offset = 0; offset < bytes_; offset += slice_bytes_)
    slices_.push_back(
        {.allocation_id = id, .offset = offset, .bytes = std::min(slice_bytes_, bytes_ - offset)});
}

bool OffsetSums::add_whole(const StoredTransfer& transfer) {
  const int64_t low = transfer.low_address, high = transfer.high_address;
  if (transfer.bytes > 0 && (low < address_ || high > address_ + bytes_)) return false;
  // A fault counts at the start of its page.
  const int64_t first = offset_of(transfer.faults > 0 ? page_start(low, page_bytes_) : low);
  const int64_t last = offset_of(transfer.bytes > 0 ? high - 1 : page_start(high - 1, page_bytes_));
  if (high <= low || last >= bytes_ || first / slice_bytes_ != last / slice_bytes_) return false;
  slices_[first / slice_bytes_].add(transfer, transfer.faults, transfer.bytes);
  return true;
}

void OffsetSums::add_fault(const StoredTransfer& transfer, int64_t address) {
  if (offset_of(address) < bytes_) slices_[offset_of(address) / slice_bytes_].add(transfer, 1, 0);
}

void OffsetSums::add_migration(const StoredTransfer& transfer, int64_t address, int64_t bytes) {
  const int64_t end = std::min(offset_of(address) + bytes, bytes_);
  for (int64_t offset = offset_of(address); offset < end;) {
    const int64_t stop = std::min(end, (offset / slice_bytes_ + 1) * slice_bytes_);
    slices_[offset / slice_bytes_].add(transfer, 0, stop - offset);
    offset = stop;
  }
}

ArgumentSums::ArgumentSums(Catalog& catalog, AllocationId id)
    : catalog_(catalog),
      id_(id),
      address_(clamped(catalog.allocation(id).address)),
      bytes_(clamped(catalog.allocation(id).bytes)),
      page_bytes_(page_bytes_of(catalog, id)) {}

PartRow& ArgumentSums::row_for(NameId kernel_id, ArgumentMatch match, const Argument& argument) {
  const int64_t offset = match == ArgumentMatch::nearest ? clamped(argument.address) - address_ : 0;
  const PartRow empty{id_, kernel_id, match, argument.parameter, argument.parameter_offset, offset};
  return rows_.try_emplace({kernel_id, match, argument.parameter, argument.parameter_offset, offset}, empty)
      .first->second;
}

std::vector<PartRow> ArgumentSums::rows() const {
  std::vector<PartRow> rows;
  for (const auto& [key, row] : rows_) {
    if (row.attribution == ArgumentMatch::nearest || row.to_device_bytes + row.gpu_faults > 0)
      rows.push_back(row);
  }
  return rows;
}

const ArgumentSums::Pointers& ArgumentSums::pointers_of(const StoredTransfer& transfer) {
  Pointers& pointers = pointers_[{transfer.kernel_id, transfer.argument_set_id}];
  if (!pointers.empty()) return pointers;
  pointers[-1] = &row_for(transfer.kernel_id, ArgumentMatch::none);
  for (const Argument& argument : catalog_.arguments(transfer.argument_set_id)) {
    const int64_t offset = clamped(argument.address) - address_;
    if (offset < 0 || offset >= bytes_ || pointers.contains(argument.address)) continue;
    pointers[argument.address] = &row_for(transfer.kernel_id, ArgumentMatch::nearest, argument);
  }
  return pointers;
}

// A page that a pointer enters midway also holds the end of what the pointer before it points at.
PartRow& ArgumentSums::row_of_page(const StoredTransfer& transfer, int64_t address) {
  const Pointers& pointers = pointers_of(transfer);
  const auto last = at_or_below(pointers, address + page_bytes_ - 1);
  const bool is_shared = last->first > address && std::prev(last) != pointers.begin();
  return is_shared ? row_for(transfer.kernel_id, ArgumentMatch::ambiguous) : *last->second;
}

bool ArgumentSums::add_whole(const StoredTransfer& transfer) {
  const int64_t bytes = is_upload_by_fault(transfer) ? transfer.bytes : 0;
  if (transfer.initiator != Initiator::gpu_fault || transfer.faults + bytes == 0) return true;
  if (transfer.high_address <= transfer.low_address) return false;
  const Pointers& pointers = pointers_of(transfer);
  const auto lowest = at_or_below(pointers, transfer.low_address);
  if (bytes > 0 && lowest != at_or_below(pointers, transfer.high_address - 1)) return false;
  if (transfer.faults > 0) {
    const int64_t first_page = page_start(transfer.low_address, page_bytes_);
    const int64_t last_page = page_start(transfer.high_address - 1, page_bytes_);
    PartRow& row = row_of_page(transfer, first_page);
    if (last_page != first_page && &row != at_or_below(pointers, last_page + page_bytes_ - 1)->second)
      return false;
    row.add(transfer, transfer.faults, 0);
  }
  lowest->second->add(transfer, 0, bytes);
  return true;
}

void ArgumentSums::add_fault(const StoredTransfer& transfer, int64_t address) {
  if (transfer.initiator == Initiator::gpu_fault) row_of_page(transfer, address).add(transfer, 1, 0);
}

void ArgumentSums::add_migration(const StoredTransfer& transfer, int64_t address, int64_t bytes) {
  if (!is_upload_by_fault(transfer)) return;
  const Pointers& pointers = pointers_of(transfer);
  for (int64_t end = address + bytes; end > address;) {
    const auto [pointer, row] = *at_or_below(pointers, end - 1);
    const int64_t start = std::max(address, pointer);
    row->add(transfer, 0, end - start);
    end = start;
  }
}

}  // namespace uvmprof::profile

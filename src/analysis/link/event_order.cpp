#include "analysis/link/event_order.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "record/clock.hpp"

namespace uvmprof::analysis {
namespace {

// Each release copies the events that stay behind, so releases are not made too often.
constexpr int64_t kReleaseStepNs = 50 * record::kMillisecond;
// Past this, the older half is released whatever the watermark says.
constexpr size_t kMostUnsortedEvents = size_t{1} << 21;
constexpr size_t kMostQueuedBytes = size_t{64} << 20;
constexpr size_t kChunkBytes = size_t{1} << 20;

// Calls keep their order of arrival. Paging events follow them, by type and address, so that the order in
// which their sources were read does not matter.
uint64_t rank_of(record::View event, uint64_t arrival) {
  const auto paging = [&](uint64_t address) { return uint64_t{event.header().type} << 56 | address >> 8; };
  if (const auto* fault = event.as<record::GpuFault>()) return paging(fault->address);
  if (const auto* migration = event.as<record::Migration>()) return paging(migration->address);
  if (const auto* fault = event.as<record::CpuFault>()) return paging(fault->address);
  if (const auto* batch = event.as<record::SampledBatch>()) return paging(batch->address);
  if (const auto* other = event.as<record::PagingEvent>()) return paging(other->address);
  return event.as<record::Replay>() != nullptr ? paging(0) : arrival;
}

[[noreturn]] void cannot_spill() {
  throw Error("cannot keep a backlog of events in " + temporary_directory() + ": " + errno_text(),
              "Point TMPDIR at a disk with room.");
}

}  // namespace

void EventOrder::add(record::View event) {
  keys_.push_back({time_of(event), rank_of(event, arrivals_++), unsorted_.size()});
  unsorted_.append(event.encoded());
  if (keys_.size() == kMostUnsortedEvents) release(INT64_MIN);
}

void EventOrder::advance(int64_t watermark_ns) {
  if (watermark_ns - kReleaseStepNs < released_ns_ && watermark_ns != INT64_MAX) return;
  released_ns_ = watermark_ns;
  release(watermark_ns);
}

void EventOrder::release(int64_t watermark_ns) {
  const auto earlier = [](const Key& left, const Key& right) {
    return left.time_ns != right.time_ns ? left.time_ns < right.time_ns : left.rank < right.rank;
  };
  // Merge sorts are quick on keys that are nearly in order already.
  const auto fresh = keys_.begin() + static_cast<ptrdiff_t>(sorted_keys_);
  std::stable_sort(fresh, keys_.end(), earlier);
  std::inplace_merge(keys_.begin(), fresh, keys_.end(), earlier);
  auto end = std::partition_point(keys_.begin(), keys_.end(),
                                  [&](const Key& key) { return key.time_ns < watermark_ns; });
  if (keys_.size() == kMostUnsortedEvents) end = std::max(end, keys_.begin() + kMostUnsortedEvents / 2);

  const auto event_at = [this](const Key& key) {
    return record::View(unsorted_.bytes().data() + key.offset).encoded();
  };
  for (auto key = keys_.begin(); key != end;) {
    std::vector<std::byte> chunk;
    chunk.reserve(std::min(unsorted_.size(), kChunkBytes + 256));
    for (; key != end && chunk.size() < kChunkBytes; ++key) {
      const std::span<const std::byte> event = event_at(*key);
      chunk.insert(chunk.end(), event.begin(), event.end());
    }
    enqueue(std::move(chunk));
  }
  keys_.erase(keys_.begin(), end);
  sorted_keys_ = keys_.size();
  spare_.clear();
  for (Key& key : keys_) {
    const std::span<const std::byte> event = event_at(key);
    key.offset = spare_.size();
    spare_.append(event);
  }
  std::swap(unsorted_, spare_);
}

void EventOrder::enqueue(std::vector<std::byte> bytes) {
  const size_t size = bytes.size();
  // The journal shares that disk.
  const bool overflows = bytes_in_memory_ >= kMostQueuedBytes;
  is_full_ |=
      overflows && spilled_bytes_ + size > fair_share_of_disk(temporary_directory(), spilled_bytes_) / 2;
  if (!overflows || is_full_) {
    bytes_in_memory_ += size;
    chunks_.push_back({std::move(bytes), size});
    return;
  }
  if (!spill_) {
    std::string path = temporary_directory() + "/uvmprof-backlog-XXXXXX";
    spill_ = FileDescriptor(mkostemp(path.data(), O_CLOEXEC));
    if (!spill_) cannot_spill();
    unlink(path.c_str());
  }
  if (!write_all(spill_.get(), bytes.data(), size)) cannot_spill();
  chunks_.push_back({{}, size, std::exchange(spilled_bytes_, spilled_bytes_ + static_cast<int64_t>(size))});
}

bool EventOrder::load_next_chunk() {
  if (chunks_.empty()) {
    spill_ = {};
    spilled_bytes_ = 0;
    is_full_ = false;
    return false;
  }
  Chunk chunk = std::move(chunks_.front());
  chunks_.pop_front();
  offset_ = 0;
  if (chunk.bytes.empty()) {
    head_.resize(chunk.size);
    if (pread(spill_.get(), head_.data(), chunk.size, chunk.file_offset) != std::ssize(head_)) cannot_spill();
  } else {
    bytes_in_memory_ -= chunk.size;
    head_ = std::move(chunk.bytes);
  }
  return true;
}

}  // namespace uvmprof::analysis

#include "analysis/link/event_order.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "record/clock.hpp"

namespace uvmprof::analysis {
namespace {

// Each release moves the keys that stay behind, so releases are not made too often.
constexpr int64_t kReleaseStepNs = 50 * record::kMillisecond;
// Past this, the older half is released whatever the watermark says.
constexpr size_t kMostUnsortedEvents = size_t{1} << 21;
constexpr size_t kMostQueuedBytes = size_t{64} << 20;
constexpr size_t kChunkBytes = size_t{64} << 10;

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
  const std::span<const std::byte> bytes = event.encoded();
  if (blocks_.empty() || blocks_.back().bytes.size() + bytes.size() > blocks_.back().bytes.capacity())
    blocks_.emplace_back().bytes.reserve(std::max(bytes.size(), kChunkBytes));
  Block& block = blocks_.back();
  const Key key{time_of(event), rank_of(event, arrivals_++), block.bytes.data() + block.bytes.size()};
  if (is_earlier(block.latest, key)) block.latest = key;
  block.bytes.insert(block.bytes.end(), bytes.begin(), bytes.end());
  if (!keys_.empty() && is_earlier(key, keys_.back())) run_starts_.push_back(keys_.size());
  keys_.push_back(key);
  if (keys_.size() == kMostUnsortedEvents) release(INT64_MIN);
}

void EventOrder::advance(int64_t watermark_ns) {
  if (watermark_ns - kReleaseStepNs < released_ns_ && watermark_ns != INT64_MAX) return;
  released_ns_ = watermark_ns;
  release(watermark_ns);
}

// Each source gives its events nearly in order, so there are few runs to merge.
void EventOrder::sort_keys() {
  run_starts_.push_back(keys_.size());
  const size_t runs = run_starts_.size() - 1;
  const auto start = [&](size_t run) {
    return keys_.begin() + static_cast<ptrdiff_t>(run_starts_[std::min(run, runs)]);
  };
  for (size_t width = 1; width < runs; width *= 2) {
    for (size_t run = 0; run + width < runs; run += 2 * width) {
      // Only the keys where the two overlap need to move.
      const auto middle = start(run + width);
      std::inplace_merge(std::upper_bound(start(run), middle, *middle, is_earlier), middle,
                         std::lower_bound(middle, start(run + 2 * width), *std::prev(middle), is_earlier),
                         is_earlier);
    }
  }
  run_starts_.assign({0});
}

void EventOrder::release(int64_t watermark_ns) {
  sort_keys();
  auto end = std::ranges::partition_point(keys_, [&](const Key& key) { return key.time_ns < watermark_ns; });
  if (keys_.size() == kMostUnsortedEvents) end = std::max(end, keys_.begin() + kMostUnsortedEvents / 2);
  for (auto key = keys_.begin(); key != end;) {
    std::vector<std::byte> chunk;
    chunk.reserve(kChunkBytes + 256);
    while (key != end && chunk.size() < kChunkBytes) {
      // Events that arrived in order are copied together.
      const std::byte* first = key->event;
      const std::byte* last = first;
      for (; key != end && key->event == last; ++key) last += record::View(last).encoded().size();
      chunk.insert(chunk.end(), first, last);
    }
    enqueue(std::move(chunk));
  }
  keys_.erase(keys_.begin(), end);
  std::erase_if(blocks_,
                [&](const Block& block) { return keys_.empty() || is_earlier(block.latest, keys_.front()); });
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

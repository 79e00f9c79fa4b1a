#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "base/handles.hpp"
#include "record/encoding.hpp"
#include "record/journal_format.hpp"

namespace uvmprof::record {

// Appends one process's records, from any thread. If the disk has no room, it stops and counts the rest.
class JournalWriter {
 public:
  // Makes this process's folder in `journal`. Null, with errno set, if that fails.
  static std::unique_ptr<JournalWriter> create(const std::string& journal);

  template <typename Record>
  void add(const Record& record) {
    add_with_tail(record, {});
  }

  template <HasTail Record>
  void add(const Record& record, std::span<const typename Record::Tail> tail) {
    add_with_tail(record, std::as_bytes(tail));
  }

  // Commits all of the records or none.
  void add(const Buffer& records);

  // Makes the next segment and faults its pages in, so that the program's threads need not.
  void prepare_next_segment();

  const std::string& name() const { return name_; }
  Status& status() const { return *reinterpret_cast<Status*>(status_.data()); }

 private:
  template <typename Record>
  void add_with_tail(const Record& record, std::span<const std::byte> tail) {
    const size_t bytes = encoded_bytes(sizeof record + tail.size());
    const std::lock_guard lock(mutex_);
    if (std::byte* out = reserve(bytes)) {
      encode(out, record, tail);
      commit(bytes);
    } else {
      ++status().lost_records;
    }
  }

  std::byte* reserve(size_t bytes) {
    if (used_bytes_ + bytes > segment_.size() && !open_next_segment(bytes)) return nullptr;
    return segment_.data() + used_bytes_;
  }

  void commit(size_t bytes) {
    used_bytes_ += bytes;
    header().committed_bytes.store(static_cast<uint32_t>(used_bytes_ - sizeof(SegmentHeader)),
                                   std::memory_order_release);
    // Unlocking waits for the stores, so the next record's cache lines are fetched ahead of it.
    for (size_t ahead = 64; ahead <= 256; ahead += 64) {
      __builtin_prefetch(segment_.data() + std::min(used_bytes_ + ahead, segment_.size()), 1);
    }
  }

  SegmentHeader& header() const { return *reinterpret_cast<SegmentHeader*>(segment_.data()); }
  bool open_next_segment(size_t record_bytes);
  Mapping create_segment(size_t least_bytes);
  uint64_t spare_bytes();

  std::string name_;
  std::string folder_;
  FileDescriptor status_file_;
  Mapping status_;

  std::mutex mutex_;
  Mapping segment_;
  size_t used_bytes_ = 0;
  bool stopped_ = false;

  std::mutex spare_mutex_;  // taken after the other
  Mapping spare_;
  uint32_t segments_ = 0;
  std::deque<size_t> unread_bytes_;  // of the latest segments, which uvmprof has not yet taken away
  size_t last_segment_bytes_ = 0;
};

// Sizes a file and reserves its blocks, so that writing through a mapping cannot raise SIGBUS or SIGXFSZ.
bool reserve_file(int fd, size_t bytes);

}  // namespace uvmprof::record

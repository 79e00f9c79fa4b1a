// Puts events in time order and holds them until what they depend on has arrived.
//
// Events wait in memory until the sources' watermark passes them, which takes a fraction of a second. Sorted,
// they then queue for the GPU times of the launches before them. One long kernel can hold those back for
// hours, so that queue spills to disk.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "base/handles.hpp"
#include "record/encoding.hpp"

namespace uvmprof::analysis {

// Every event begins with its time.
inline int64_t time_of(record::View event) {
  return *reinterpret_cast<const int64_t*>(event.encoded().data() + sizeof(record::Header));
}

class EventOrder {
 public:
  void add(record::View event);

  // No event older than this is still to come. One that comes anyway is passed on as it arrives.
  void advance(int64_t watermark_ns);

  int64_t released_ns() const { return released_ns_; }

  // The oldest sorted event, valid until pop().
  std::optional<record::View> front() {
    if (offset_ == head_.size() && !load_next_chunk()) return std::nullopt;
    return record::View(head_.data() + offset_);
  }

  // The disk has no more to spare, so the queue should be emptied whatever it waits for.
  bool is_full() const { return is_full_; }

  void pop() { offset_ += record::View(head_.data() + offset_).encoded().size(); }

 private:
  struct Key {
    int64_t time_ns;
    uint64_t rank;  // among events of the same time
    const std::byte* event;
  };

  // Events stay where they arrived until they are released.
  struct Block {
    std::vector<std::byte> bytes;
    Key latest;
  };

  struct Chunk {
    std::vector<std::byte> bytes;  // empty while on disk
    size_t size;
    int64_t file_offset;
  };

  static bool is_earlier(const Key& left, const Key& right) {
    return left.time_ns != right.time_ns ? left.time_ns < right.time_ns : left.rank < right.rank;
  }

  void sort_keys();
  void release(int64_t watermark_ns);
  void enqueue(std::vector<std::byte> bytes);
  bool load_next_chunk();

  std::deque<Block> blocks_;
  std::vector<Key> keys_;
  std::vector<size_t> run_starts_{0};  // each run of keys is in order
  uint64_t arrivals_ = 0;
  int64_t released_ns_ = 0;

  std::deque<Chunk> chunks_;
  size_t bytes_in_memory_ = 0;
  std::vector<std::byte> head_;
  size_t offset_ = 0;
  FileDescriptor spill_;
  int64_t spilled_bytes_ = 0;
  bool is_full_ = false;
};

}  // namespace uvmprof::analysis

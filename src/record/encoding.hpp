// Records as bytes: an 8-byte header, the struct, its tail, and zeros up to a multiple of 8.
//
// The writer's struct may be shorter or longer than the reader's. for_each_record() evens that out: fields
// that the writer lacked read as zero, and fields that the reader lacks are dropped. The tail is kept.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "record/sizes.hpp"

namespace uvmprof::record {

struct Header {
  uint32_t bytes;  // of the struct and its tail
  uint16_t type;
  uint16_t added_bytes;  // for a type with a tail: the struct's size past its kFirstBytes
};

// The size of a type's struct in this build.
struct Layout {
  uint32_t bytes;
  uint32_t first_bytes;  // 0 for a type without a tail

  // How much of a record is the writer's struct; the rest is its tail.
  uint32_t written_bytes(const Header& header) const {
    return first_bytes == 0 ? header.bytes : std::min(header.bytes, first_bytes + header.added_bytes);
  }
};

template <typename Record>
inline constexpr Layout kLayout{sizeof(Record), 0};
template <HasTail Record>
inline constexpr Layout kLayout<Record>{sizeof(Record), Record::kFirstBytes};

namespace detail {

template <typename Record, typename... Records>
constexpr uint16_t index_of(const std::tuple<Records...>* /*list*/) {
  uint16_t index = 0;
  (void)((std::is_same_v<Record, Records> || (++index, false)) || ...);
  return index;
}

template <typename... Records>
constexpr auto layouts_of(const std::tuple<Records...>* /*list*/) {
  return std::array{kLayout<Records>...};
}

inline constexpr auto kLayouts = layouts_of(static_cast<const AllRecords*>(nullptr));

}  // namespace detail

template <typename Record>
inline constexpr uint16_t kType = detail::index_of<Record>(static_cast<const AllRecords*>(nullptr));

constexpr size_t encoded_bytes(size_t payload_bytes) {
  return sizeof(Header) + ((payload_bytes + 7) & ~size_t{7});
}

// Writes encoded_bytes(sizeof record + tail.size()) bytes.
template <typename Record>
void encode(std::byte* out, const Record& record, std::span<const std::byte> tail) {
  static_assert(std::has_unique_object_representations_v<Record>, "spell out the padding");
  Header header{static_cast<uint32_t>(sizeof record + tail.size()), kType<Record>};
  if constexpr (HasTail<Record>) header.added_bytes = sizeof record - Record::kFirstBytes;
  std::memset(out + encoded_bytes(header.bytes) - 8, 0, 8);
  std::memcpy(out, &header, sizeof header);
  std::memcpy(out + sizeof header, &record, sizeof record);
  if (!tail.empty()) std::memcpy(out + sizeof header + sizeof record, tail.data(), tail.size());
}

// One record in this build's layout, inside a buffer that is aligned to 8 bytes.
class View {
 public:
  explicit View(const std::byte* start) : start_(start) {}

  const Header& header() const { return *reinterpret_cast<const Header*>(start_); }
  std::span<const std::byte> encoded() const { return {start_, encoded_bytes(header().bytes)}; }

  // Null if the record is of another type, or empty.
  template <typename Record>
  const Record* as() const {
    if (header().type != kType<Record> || header().bytes < sizeof(Record)) return nullptr;
    return reinterpret_cast<const Record*>(start_ + sizeof(Header));
  }

  // Calls `visitor(record)`, or `visitor(record, tail)` for a type with a tail. False, with no call, for
  // a record that is empty or of an unknown type.
  template <typename Visitor>
  bool visit(Visitor&& visitor) const {
    return visit_among(visitor, static_cast<const AllRecords*>(nullptr));
  }

 private:
  template <typename Visitor, typename... Records>
  bool visit_among(Visitor& visitor, const std::tuple<Records...>* /*list*/) const {
    static constexpr bool (*handlers[])(View, Visitor&) = {&visit_as<Records, Visitor>...};
    return header().type < sizeof...(Records) && handlers[header().type](*this, visitor);
  }

  template <typename Record, typename Visitor>
  static bool visit_as(View view, Visitor& visitor) {
    const Record* record = view.as<Record>();
    if (record == nullptr) return false;
    if constexpr (HasTail<Record>) {
      using Tail = typename Record::Tail;
      const size_t count = (view.header().bytes - sizeof(Record)) / sizeof(Tail);
      visitor(*record, std::span<const Tail>(reinterpret_cast<const Tail*>(record + 1), count));
    } else {
      visitor(*record);
    }
    return true;
  }

  const std::byte* start_;
};

// The record with its struct zero-extended or cut to `layout`.
std::vector<std::byte> resized(View record, Layout layout);

// An empty record is damage rather than an older layout, so it is not extended.
inline bool has_other_layout(const Header& header) {
  if (header.type >= detail::kLayouts.size() || header.bytes == 0) return false;
  const Layout& layout = detail::kLayouts[header.type];
  return layout.written_bytes(header) != layout.bytes;
}

// Calls `handle(View)` for each whole record, and returns how many bytes those took. The view of a record
// that had to be resized is valid only during the call.
template <typename Handler>
size_t for_each_record(std::span<const std::byte> bytes, Handler&& handle) {
  size_t offset = 0;
  while (bytes.size() - offset >= sizeof(Header)) {
    const View view(bytes.data() + offset);
    const size_t length = view.encoded().size();
    if (length > bytes.size() - offset) break;
    std::vector<std::byte> copy;
    if (has_other_layout(view.header())) copy = resized(view, detail::kLayouts[view.header().type]);
    handle(copy.empty() ? view : View(copy.data()));
    offset += length;
  }
  return offset;
}

// Encoded records in memory.
class Buffer {
 public:
  template <typename Record>
  void add(const Record& record) {
    encode(grow(sizeof record), record, {});
  }

  template <HasTail Record>
  void add(const Record& record, std::span<const typename Record::Tail> tail) {
    encode(grow(sizeof record + tail.size_bytes()), record, std::as_bytes(tail));
  }

  void append(std::span<const std::byte> encoded) {
    bytes_.insert(bytes_.end(), encoded.begin(), encoded.end());
  }

  std::span<const std::byte> bytes() const { return bytes_; }
  size_t size() const { return bytes_.size(); }
  bool empty() const { return bytes_.empty(); }
  void clear() { bytes_.clear(); }

 private:
  std::byte* grow(size_t payload_bytes) {
    const size_t offset = bytes_.size();
    bytes_.resize(offset + encoded_bytes(payload_bytes));
    return bytes_.data() + offset;
  }

  std::vector<std::byte> bytes_;
};

}  // namespace uvmprof::record

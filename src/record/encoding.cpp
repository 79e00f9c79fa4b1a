#include "record/encoding.hpp"

namespace uvmprof::record {

std::vector<std::byte> resized(View record, Layout layout) {
  const std::span payload = record.encoded().subspan(sizeof(Header), record.header().bytes);
  const uint32_t written_bytes = layout.written_bytes(record.header());
  const std::span fields = payload.first(std::min(written_bytes, layout.bytes));
  const std::span tail = payload.subspan(written_bytes);

  Header header{static_cast<uint32_t>(layout.bytes + tail.size()), record.header().type};
  if (layout.first_bytes != 0) header.added_bytes = static_cast<uint16_t>(layout.bytes - layout.first_bytes);
  std::vector<std::byte> encoded(encoded_bytes(header.bytes));
  std::memcpy(encoded.data(), &header, sizeof header);
  std::ranges::copy(fields, encoded.data() + sizeof header);
  std::ranges::copy(tail, encoded.data() + sizeof header + layout.bytes);
  return encoded;
}

}  // namespace uvmprof::record

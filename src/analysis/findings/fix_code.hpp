#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/findings/range.hpp"
#include "store/catalog.hpp"

namespace uvmprof::analysis::findings {

// CUDA C++ statements about one buffer, spelled for the CUDA version that its process recorded. The device id
// 0 is the host.
class FixCode {
 public:
  FixCode(store::Catalog& catalog, int64_t allocation_id);

  // Where the statements go, the buffer's start has this name.
  void rename(std::string pointer) { pointer_ = std::move(pointer); }

  void comment(std::string_view text);
  void statement(std::string text) { lines_.push_back(std::move(text)); }
  void prefetch(const Range& range, int64_t device_id, int64_t stream_id);
  void advise(const Range& range, std::string_view advice, int64_t device_id);
  // Keeps the range on the host, where the GPU then uses it over the bus without faults.
  void keep_on_host(const Range& range, int64_t device_id);
  // Reads one value without taking its page from the GPU.
  void copy_out(int64_t address);
  void reallocate(int64_t bytes);

  // The stream, as an argument.
  std::string stream(int64_t stream_id);

  std::string text() const;

 private:
  std::string pointer_to(int64_t address);
  std::string span(const Range& range);
  std::string location(int64_t device_id) const;

  store::Catalog& catalog_;
  const store::Allocation& allocation_;
  bool takes_locations_;
  std::string pointer_;
  std::vector<std::string> lines_;
  bool uses_pointer_ = false;
  bool uses_stream_ = false;
};

}  // namespace uvmprof::analysis::findings

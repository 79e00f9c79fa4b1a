#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/findings/range.hpp"
#include "store/catalog.hpp"

namespace uvmprof::analysis::findings {

// Statements about one buffer: CUDA C++ for the version that its process recorded, or CuPy if a Python script
// allocated it. The device id 0 is the host, and an empty range is the whole buffer.
class FixCode {
 public:
  FixCode(store::Catalog& catalog, int64_t allocation_id);

  // Where the statements go, the buffer's start has this name.
  void rename(std::string variable);
  void name_stream(std::string stream) { stream_ = std::move(stream); }

  void comment(std::string_view text);
  // A line of C++, which a script gets as a comment.
  void statement(const std::string& text);
  void prefetch(const Range& range, int64_t device_id, int64_t stream_id);
  void advise(const Range& range, std::string_view advice, int64_t device_id);
  // Keeps the range on the host, where the GPU then uses it over the bus without faults.
  void keep_on_host(const Range& range, int64_t device_id);
  // Reads one value without taking its page from the GPU.
  void copy_out(int64_t address);
  void synchronize();
  void allocate_managed(int64_t bytes);
  void allocate_pinned();
  void allocate_once();

  // The stream, as a C++ argument.
  std::string stream(int64_t stream_id);

  // Whether a statement gives an address or a size of that buffer.
  bool is_about(int64_t allocation_id) const { return uses_buffer_ && allocation_id == allocation_.id; }
  std::string text() const;

 private:
  enum class Dialect { device_numbers, locations, cupy };

  void statement(const std::string& cpp, const std::string& python);
  std::string pointer_to(int64_t address);
  std::string span(const Range& range);
  std::string location(int64_t device_id) const;
  std::string new_pointer();

  store::Catalog& catalog_;
  const store::Allocation& allocation_;
  Dialect dialect_;
  bool has_variable_;  // its name can stand in code
  std::string variable_;
  std::string stream_;
  std::vector<std::string> lines_;
  bool uses_buffer_ = false;
  bool uses_stream_ = false;
};

}  // namespace uvmprof::analysis::findings

#pragma once

#include "profile/catalog.hpp"
#include "profile/fix.hpp"

namespace uvmprof::wording {

// The bytes that a fix's code names: whole pages, inside the buffer.
Range range_of(profile::Catalog& catalog, const profile::Fix& fix);

// Statements about one buffer: CUDA C++ for the version that its process recorded, or CuPy if a Python script
// allocated it.
class FixCode {
 public:
  struct Line {
    std::string text;
    bool is_needed_once = false;  // after the last statement of a block: a comment, or a wait

    auto operator<=>(const Line&) const = default;  // NOLINT(modernize-use-nullptr)
  };

  FixCode(profile::Catalog& catalog, AllocationId allocation_id);

  // Where the statements go, the buffer's start has this name.
  void rename(std::string variable);
  void name_stream(std::string stream) { stream_ = std::move(stream); }

  // One comment for each line of the text.
  void comment(std::string_view text);
  void add(const profile::Fix& fix);
  // Keeps the next prefetch on the stream from blocking the host.
  void unblock(StreamId stream_id);
  void wait_for(StreamId stream_id);

  // Whether a statement gives an address or a size of that buffer.
  bool is_about(AllocationId id) const { return uses_buffer_ && id == allocation_.id; }
  // With closing comments that explain any stand-in names.
  std::vector<Line> lines() const;
  std::string text() const;

 private:
  enum class Dialect { device_numbers, locations, cupy };

  void statement(const std::string& cpp, const std::string& python);
  void prefetch(Range range, DeviceId device_id, StreamId stream_id);
  void advise(Range range, std::string_view advice, DeviceId device_id);
  void copy_out(Range value);
  std::string pointer_to(int64_t address);
  std::string span(Range range);
  std::string location(DeviceId device_id) const;
  std::string stream(StreamId stream_id);
  std::string new_pointer();

  profile::Catalog& catalog_;
  const profile::Allocation& allocation_;
  Dialect dialect_;
  bool has_variable_;  // its name can stand in code
  std::string variable_;
  std::string stream_;
  std::vector<Line> lines_;
  bool uses_buffer_ = false;
  bool uses_stream_ = false;
};

}  // namespace uvmprof::wording

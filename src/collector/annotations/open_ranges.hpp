#pragma once

#include <vector>

#include "collector/recorder.hpp"

namespace uvmprof::collector {

// The named ranges of time that one thread has pushed. They nest within a domain, which is any address.
class OpenRanges {
 public:
  OpenRanges(Recorder& recorder, uint32_t thread) : recorder_(recorder), thread_(thread) {}

  // Both give the range's depth in its domain, or -1 if there is none to pop.
  int push(const void* domain, std::string_view name);
  int pop(const void* domain);

  // A range that does not nest, and that any thread may end.
  uint64_t start(std::string_view name);
  void end(uint64_t handle);

 private:
  struct Range {
    const void* domain;
    record::TextId name;
  };

  int depth_in(const void* domain) const;
  void record_begin(record::TextId name, uint64_t handle = 0);

  Recorder& recorder_;
  uint32_t thread_;
  std::vector<Range> open_;
  size_t too_deep_ = 0;  // pushed but not recorded, in a program that forgets to pop
};

}  // namespace uvmprof::collector

// Writes launches. Those from one place share a shape, and those with the same pointers an argument set.
#pragma once

#include "analysis/link/launch.hpp"

namespace uvmprof::analysis {

class LaunchRows {
 public:
  explicit LaunchRows(Process& process) : process_(process) {}

  // With `is_last_word`, the process has ended or its context has, so an unfinished launch is a suspect.
  void write(Launch& launch, bool is_last_word);
  void flush();

 private:
  struct Shape {
    Id id;
    Launch first;
    int64_t launches = 0;
    int64_t timed_launches = 0;
    int64_t duration_ns = 0;
  };

  Shape& shape_of(const Launch& launch);
  Id argument_set(const Launch& launch, bool keep_unresolved);

  Process& process_;
  KeyMap<11, Shape> shapes_;
  ListMap<Id> argument_sets_;
  std::vector<uint64_t> key_;
  int64_t warnings_kept_ = 0;
};

}  // namespace uvmprof::analysis

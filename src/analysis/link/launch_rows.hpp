// Writes launches. Those from one place share a shape, and those with the same pointers an argument set.
#pragma once

#include "analysis/link/launch.hpp"

namespace uvmprof::analysis {

class LaunchRows {
 public:
  explicit LaunchRows(Process& process) : process_(process) {}

  // With `at_teardown`, the process has ended or its context has, so an unfinished launch may have crashed
  // it.
  void write(Launch& launch, bool at_teardown);
  void flush();

 private:
  profile::LaunchShapeRow& shape_of(const Launch& launch);
  ArgumentSetId argument_set(const Launch& launch, bool keep_unresolved);

  Process& process_;
  KeyMap<11, profile::LaunchShapeRow> shapes_;
  ListMap<ArgumentSetId> argument_sets_;
  std::vector<uint64_t> key_;
  int64_t warnings_kept_ = 0;
};

}  // namespace uvmprof::analysis

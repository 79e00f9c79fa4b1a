#pragma once

#include <set>
#include <string>

#include "collector/recorder.hpp"

namespace uvmprof::collector {

// The program and its libraries, which are journalled so that addresses can be resolved later.
class Modules {
 public:
  explicit Modules(Recorder& recorder) : recorder_(recorder) {}

  // Journals those loaded since the last call.
  void record_new();

  struct Seen {
    unsigned long long loads = 0;                        // the loader's count
    std::set<std::pair<uint64_t, std::string>> modules;  // by load bias and path
  };

 private:
  Recorder& recorder_;
  Seen seen_;
};

}  // namespace uvmprof::collector

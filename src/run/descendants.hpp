// Notices the processes that the program starts and that the collector cannot reach.
#pragma once

#include <chrono>
#include <map>

#include "run/journal_follower.hpp"

namespace uvmprof::run {

class Descendants {
 public:
  explicit Descendants(JournalFollower& follower) : follower_(follower) {}

  // Call often; it looks only now and then.
  void watch();

  // The recording is ending, so whatever still runs may go on to use CUDA.
  void report_survivors();

 private:
  JournalFollower& follower_;
  std::chrono::steady_clock::time_point looked_at_ = std::chrono::steady_clock::now();
  std::map<pid_t, int> times_seen_;
};

}  // namespace uvmprof::run

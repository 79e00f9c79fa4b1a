#pragma once

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>

namespace uvmprof::report {

// A bar for one step. It appears once the step has lasted a second, only on a terminal, and leaves no trace.
class Progress {
 public:
  // With a `total` of 0 it shows the time spent instead of a bar.
  explicit Progress(std::string label, int64_t total = 0, std::FILE* stream = stderr);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // Reads the clock, so call it every few thousand items rather than for each.
  void update(int64_t done = 0);

 private:
  using Clock = std::chrono::steady_clock;

  std::string label_;
  int64_t total_;
  std::FILE* stream_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_draw_ = Clock::time_point::max();
  size_t drawn_width_ = 0;
};

}  // namespace uvmprof::report

#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <future>
#include <string>
#include <thread>

namespace uvmprof::report {

// A bar for one step. It appears once the step has lasted a second, only on a terminal, and leaves no trace.
// It draws from a thread of its own, so a step that is one long call shows too. Steps may nest: the innermost
// that has appeared is drawn. Print nothing while one exists.
class Progress {
 public:
  // With a `total` of 0 it shows the time spent instead of a bar.
  explicit Progress(std::string label, int64_t total = 0, std::FILE* stream = stderr);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void update(int64_t done) { done_.store(done, std::memory_order_relaxed); }

 private:
  using Clock = std::chrono::steady_clock;

  std::string text() const;
  void draw_until(const std::future<void>& ended) const;

  std::string label_;
  int64_t total_;
  std::FILE* stream_;
  Clock::time_point start_ = Clock::now();
  std::atomic<int64_t> done_ = 0;
  std::promise<void> ended_;
  std::thread drawer_;
};

}  // namespace uvmprof::report

#pragma once

#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <functional>
#include <mutex>
#include <thread>

#include "collector/guard.hpp"

namespace uvmprof::collector {

// Runs a step at once, and then again after each pause, on a thread that takes none of the program's signals.
class PeriodicThread {
 public:
  explicit PeriodicThread(const Recorder& recorder) : recorder_(recorder) {}

  void start(std::chrono::milliseconds pause, std::function<void()> step) {
    set_pause(pause);
    sigset_t all{};
    sigset_t program{};
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &program);
    try {
      thread_ = std::thread([this, step = std::move(step)] {
        pthread_setname_np(pthread_self(), "uvmprof");
        for (bool stopping = false; !stopping;) {
          guarded(recorder_, step);
          std::unique_lock lock(mutex_);
          stopping = wake_.wait_for(lock, pause_.load(), [this] { return stopping_; });
        }
      });
    } catch (const std::system_error&) {
      // At the limit on threads, the step still runs at exit.
    }
    pthread_sigmask(SIG_SETMASK, &program, nullptr);
  }

  void set_pause(std::chrono::milliseconds pause) { pause_ = pause; }

  void stop() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    wake_.notify_all();
    if (thread_.joinable()) thread_.join();
  }

 private:
  const Recorder& recorder_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::atomic<std::chrono::milliseconds> pause_;
  std::thread thread_;
};

}  // namespace uvmprof::collector

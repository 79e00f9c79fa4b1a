#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace uvmprof {

// Runs jobs in order on a thread of its own. After one has thrown, the rest are dropped and the caller
// throws.
template <typename Job>
class Worker {
 public:
  // submit() waits while `most_waiting` jobs do, which bounds memory.
  Worker(size_t most_waiting, std::function<void(Job&)> run)
      : most_waiting_(most_waiting), run_(std::move(run)), thread_([this] { work(); }) {}

  ~Worker() { stop(); }

  // Returns a job that has been run, or else an empty one, so that its memory can be used again.
  Job submit(Job job) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return waiting_.size() < most_waiting_ || failure_; });
    if (failure_) std::rethrow_exception(failure_);
    waiting_.push_back(std::move(job));
    changed_.notify_all();
    if (done_.empty()) return {};
    Job spare = std::move(done_.back());
    done_.pop_back();
    return spare;
  }

  // Returns once every job has run.
  void finish() {
    stop();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void stop() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_all();
    if (thread_.joinable()) thread_.join();
  }

  void work() {
    std::unique_lock lock(mutex_);
    while (!failure_) {
      changed_.wait(lock, [this] { return !waiting_.empty() || stopping_; });
      if (waiting_.empty()) return;
      Job job = std::move(waiting_.front());
      waiting_.pop_front();
      changed_.notify_all();
      lock.unlock();
      try {
        run_(job);
        lock.lock();
        done_.push_back(std::move(job));
      } catch (...) {
        if (!lock) lock.lock();
        failure_ = std::current_exception();
        changed_.notify_all();
      }
    }
  }

  size_t most_waiting_;
  std::function<void(Job&)> run_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> waiting_;
  std::vector<Job> done_;
  bool stopping_ = false;
  std::exception_ptr failure_;
  std::thread thread_;  // last, as it starts at once
};

}  // namespace uvmprof

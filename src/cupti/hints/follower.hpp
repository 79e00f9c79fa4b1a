// Keeps the program's place in a plan: which call of which site this is, and where each buffer lies.
#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "cupti/hints/injector.hpp"
#include "record/plan_outcome.hpp"

namespace uvmprof::cupti::hints {

// For any thread. Streams are never null, except that a wait for the null stream is a wait for any.
class Follower {
 public:
  Follower(record::Plan plan, record::PlanOutcome& outcome);

  void on_launch(const Call& call, CUstream stream);
  void on_wait(const Call& call, CUstream stream);
  void on_allocation(const Call& call, uint64_t address, int64_t bytes);
  void on_free(uint64_t address);
  void on_capture(bool begins);
  void note_time();

 private:
  struct Site {
    int64_t calls = 0;
    std::vector<size_t> buffers;
    std::vector<const record::Plan::Hint*> hints;
  };

  struct Due {
    const record::Plan::Hint* hint;
    CUcontext context;
    CUstream stream;
  };

  // The site of the calling thread's stack and the site `anywhere`, each null if the plan lacks it.
  std::array<Site*, 2> sites_here(record::SiteKind kind);
  int64_t count_call(Site& site);
  void note_moment(int64_t moment);
  // Releases the lock first: a prefetch can block, and other threads' calls must not wait for it.
  void inject(const Call& call, std::span<const Due> due, std::unique_lock<std::mutex>& lock);

  const record::Plan plan_;
  record::PlanOutcome& outcome_;
  Injector injector_;
  std::array<Site*, 2> anywhere_{};  // by kind
  std::mutex mutex_;
  std::vector<Site> sites_;
  std::vector<uint64_t> addresses_;  // of each buffer; 0 while it does not exist
  std::vector<Due> after_wait_;
  int captures_ = 0;
  int64_t launches_ = 0;
};

}  // namespace uvmprof::cupti::hints

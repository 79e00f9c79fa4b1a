#pragma once

#include "collector/paging/paging_source.hpp"
#include "cupti/activity.hpp"

namespace uvmprof::cupti {

// CUPTI's unified-memory counters. They come with its other activity records, and give one address for each
// batch of GPU faults.
class CounterSource final : public collector::PagingSource {
 public:
  explicit CounterSource(collector::Recorder& recorder) : recorder_(recorder) {}

  // Without this it gives nothing, as when another tool holds CUPTI.
  void read_through(Activity& activity) { activity_ = &activity; }

  record::Source name() const override { return record::Source::cupti; }
  uint32_t wanted_kinds() const override;
  uint32_t start() override;
  void set_window(int64_t now_ns, bool open) override;
  int64_t complete_until(int64_t polled_ns, int64_t flushed_ns) const override;
  void on_gpu_found(const record::Device& gpu) override;

 private:
  bool is_in_window(int64_t time_ns);
  void decode(const CUpti_Activity& any, const CuptiClock& clock, record::Buffer& out);

  collector::Recorder& recorder_;
  Activity* activity_ = nullptr;

  // CUPTI cannot stop these records cheaply, so those outside a window are dropped. They come late, so
  // earlier windows still matter.
  std::mutex windows_mutex_;
  std::map<int64_t, int64_t> windows_ = {{0, INT64_MAX}};  // when each closes, by when it opened
};

}  // namespace uvmprof::cupti

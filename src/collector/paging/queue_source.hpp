#pragma once

#include "collector/paging/paging_source.hpp"
#include "collector/recorder.hpp"
#include "uvm/queue_reader.hpp"

namespace uvmprof::collector {

// The UVM driver's event queue. uvmprof is handed its rings too, and reads the rest if the process dies.
class QueueSource final : public PagingSource {
 public:
  explicit QueueSource(Recorder& recorder) : recorder_(recorder) {}

  record::Source name() const override { return record::Source::driver; }
  bool is_on_probation() const override { return reader_ && reader_->is_on_probation(); }
  uint32_t wanted_kinds() const override { return paging_kinds(recorder_.settings().detail); }
  uint32_t start() override;
  void set_window(int64_t now_ns, bool open) override;
  Polled poll() override;
  int64_t complete_until(int64_t polled_ns, int64_t flushed_ns) const override;
  void on_gpu_used() override;
  bool publish_deferred() const override;
  void finish() override;

  // Null unless CPU faults are being read from it. It is never unmapped.
  const uvm::Ring* ring_of_cpu_faults() const;

 private:
  Recorder& recorder_;
  // It stays after giving up, since a signal handler may be about to use it.
  std::optional<uvm::QueueReader> reader_;
  std::atomic<bool> is_reading_ = false;
  const pid_t owner_ = getpid();
};

}  // namespace uvmprof::collector

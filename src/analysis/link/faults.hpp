// Links faults, and holds each until the migrations and the replay that follow it have been seen.
#pragma once

#include "analysis/link/groups.hpp"
#include "analysis/link/witness.hpp"

namespace uvmprof::analysis {

// The fault behind a migration.
struct Cause {
  Fault* fault = nullptr;
  bool is_certain = true;  // no other launch or thread faulted on that block at the time
};

class Faults {
 public:
  Faults(Process& process, Witness& witness, Timeline& timeline, Threads& threads, Residency& residency,
         Groups& groups)
      : process_(process),
        witness_(witness),
        timeline_(timeline),
        threads_(threads),
        residency_(residency),
        groups_(groups) {}

  void add(const record::CpuFault& fault);
  void add(const record::GpuFault& entry);
  void add(const record::SampledBatch& batch);
  void add(const record::Replay& replay);

  // The processor whose open fault is behind a move of this range; none if no fault is open there. It need
  // not be the destination: a page can pass through the host, or go to its preferred location.
  std::optional<record::ProcessorIndex> waiting_for(const record::Migration& migration,
                                                    AddressRange range) const;

  // Each also notes that the fault's data had to move.
  Cause cause_on_gpu(record::ProcessorIndex processor, AddressRange range, int64_t until_ns);
  Cause cause_on_cpu(AddressRange range, int64_t until_ns);

  void note_leaving_host(AddressRange range, int64_t until_ns);

  // Events were not recorded for a while, so a page that was never seen may have been touched.
  void note_gap() { has_gap_ = true; }

  // Writes the faults that nothing later can add to.
  void advance(int64_t now_ns) {
    if (!pending_.empty()) write_settled(now_ns);
  }
  void finish();

 private:
  struct Pending {
    Fault fault;
    bool is_open = true;
    int64_t busy_until_ns = 0;
  };

  struct Batch {
    record::ProcessorIndex processor;
    record::Client client;
    uint32_t number = 0;
    std::vector<Pending*> faults;
    uint64_t highest_address = 0;
    int64_t busy_until_ns = 0;
  };

  Pending& begin(int64_t time_ns, uint64_t address, record::Access access, bool is_gpu);
  AddressRange page_at(uint64_t address) const {
    return AddressRange::sized(address, 1).rounded_out(process_.page_bytes());
  }
  std::optional<bool> looks_untouched(uint64_t address) const;
  Batch& batch_for(record::ProcessorIndex processor, record::Client client);
  void close(Batch& batch, int64_t end_ns);
  void close_cpu(Pending& pending, int64_t before_ns);
  void write_settled(int64_t now_ns);

  Process& process_;
  Witness& witness_;
  Timeline& timeline_;
  Threads& threads_;
  Residency& residency_;
  Groups& groups_;

  bool has_gap_ = false;
  std::deque<Pending> pending_;
  std::deque<Batch> batches_;
  std::vector<Pending*> open_on_cpu_;
  std::map<record::ProcessorIndex, GpuClock> clocks_;
};

}  // namespace uvmprof::analysis

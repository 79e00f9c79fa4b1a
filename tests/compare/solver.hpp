// The program that the tests of diff, check and merge record, in its variations.
#pragma once

#include "support/scenario.hpp"

namespace uvmprof::test {

// The host fills `weights` and `bias`, and a kernel uses both in each of four ranges called "step". With
// `inspects`, every step after the first begins with the host reading the weights back.
struct Solver {
  Scenario::Setup setup;
  bool inspects = false;
  uint64_t weight_blocks = 4;  // of 1 MiB
  uint64_t pages_per_batch = 1;
  int first_line = 10;
  std::string folder = "/src";
  uint64_t address = buffer(0);
  int32_t rank = -1;

  Scenario record() const {
    Scenario scenario(setup);
    if (rank >= 0)
      scenario.add(record::ProcessStart{.pid = 100 + rank, .page_bytes = setup.page_bytes, .rank = rank});
    const uint64_t bias = address + 32 * MiB;
    allocate(scenario, "weights", address, weight_blocks * MiB, 0);
    allocate(scenario, "bias", bias, MiB, 1);
    for (int64_t step = 0; step < 4; ++step) {
      const int64_t us = 10'000 * (step + 1);
      scenario.add(record::RangeBegin{us * 1000, 0, scenario.text("step"), Scenario::kMainThread});
      scenario.launch(Kernel{.name = "relax(float*, float*)",
                             .start_us = us + 2000,
                             .end_us = us + 9000,
                             .arguments = {address, bias}});
      if (step == 0) upload(scenario, us + 8500, bias);
      for (uint64_t block = 0; block < weight_blocks && (step == 0 || inspects); ++block) {
        const auto offset_us = static_cast<int64_t>(block);
        if (step > 0) read_back(scenario, us + 10 + 20 * offset_us, address + block * MiB);
        upload(scenario, us + 2100 + 300 * offset_us, address + block * MiB);
      }
      scenario.synchronize(us + 9100);
      scenario.add(record::RangeEnd{(us + 9200) * 1000, 0, Scenario::kMainThread});
    }
    scenario.end(60'000);
    return scenario;
  }

 private:
  bool records(record::EventKind kind) const { return (setup.kinds & record::bit(kind)) != 0; }

  record::StackId place(Scenario& scenario, int offset) const {
    return scenario.at_line(first_line + offset, folder + "/solver.cu");
  }

  void allocate(Scenario& scenario, const std::string& name, uint64_t start, uint64_t bytes,
                int offset) const {
    scenario.add(record::Allocate{.time_ns = 1000,
                                  .address = start,
                                  .bytes = bytes,
                                  .stack = place(scenario, offset),
                                  .name = scenario.text(name),
                                  .kind = record::MemoryKind::managed});
  }

  void upload(Scenario& scenario, int64_t us, uint64_t start) const {
    std::vector<uint64_t> pages;
    for (uint64_t page = 0; page < pages_per_batch; ++page) pages.push_back(start + page * kPage);
    if (setup.source == record::Source::cupti) {
      scenario.add(record::SampledBatch{us * 1000, (us + 280) * 1000, start, 7, 1});
    } else if (setup.demand_paging) {
      scenario.gpu_faults(us, pages, 280);
    }
    if (records(record::EventKind::migration)) scenario.migrate(us + 270, start, MiB, record::kHost, 0);
  }

  void read_back(Scenario& scenario, int64_t us, uint64_t start) const {
    scenario.add(record::CpuFault{us * 1000, start, 0, Scenario::kMainThread, place(scenario, 20),
                                  record::Access::read});
    if (records(record::EventKind::migration)) scenario.migrate(us + 2, start, MiB, 0, record::kHost);
  }
};

}  // namespace uvmprof::test

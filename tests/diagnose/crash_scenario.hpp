// A scenario in which calls fail and programs die.
#pragma once

#include <csignal>

#include "analysis/crash/crashes.hpp"
#include "shown.hpp"

namespace uvmprof::test {

using namespace record;

inline constexpr uint64_t kData = buffer(20);
inline constexpr const char* kWrite = "write_at(int*, unsigned long)";

// Buffers are made in the first 100 us, kernels are called from 200 us on, and things go wrong at 5 ms.
class CrashScenario : public Scenario {
 public:
  using Scenario::Scenario;

  // A kernel that never finishes.
  void queue(int64_t us, std::vector<uint64_t> arguments, const char* name = kWrite, uint32_t stream = 7,
             int device = 0) {
    launch(Kernel{
        .name = name, .call_us = us, .arguments = std::move(arguments), .stream = stream, .device = device});
  }

  void fatal_fault(uint64_t address, FatalReason reason = FatalReason::invalid_address,
                   ProcessorIndex processor = 1) {
    add(FatalFault{5'000'000, address, processor, Access::write, reason, 1});
  }

  void fail(int64_t us, const char* api, int code, int line = 70,
            const std::vector<CallArgument>& arguments = {}, uint32_t correlation = 0) {
    add(CallFailed{us * 1000, text(api), text("SOME_ERROR"), code, at_line(line), kMainThread, correlation},
        arguments);
  }

  void gpu_dies_at(uint64_t address) {
    fatal_fault(address);
    fail(6000, "cudaDeviceSynchronize", 700);
    end(7000, ProcessEnding::exited, 1);
  }

  void signal(uint64_t address, int number = SIGSEGV, int code = SEGV_MAPERR) {
    add(Signal{5'001'000, address, kMainThread, number, code, Access::read}, std::vector<uint64_t>{});
  }

  void host_dies_at(uint64_t address) {
    signal(address);
    end(7000, ProcessEnding::killed, SIGSEGV);
  }

  CallArgument number(const char* name, uint64_t value) { return {value, 0, text(name), 0}; }
  CallArgument pointer(const char* name, uint64_t value, uint64_t pointee = 0) {
    return {value, pointee, text(name), 1};
  }

  std::string verdict() const {
    return rows(profile(),
                "SELECT verdict, (SELECT name FROM allocations WHERE id = allocation_id), launch_id, "
                "launch_link FROM crashes");
  }
  std::string warnings() const { return rows(profile(), "SELECT kind, repeats FROM warnings"); }
  std::string shown() const { return diagnosis(profile()); }

  analysis::crash::CrashesAndWarnings found() const {
    const store::Database database = profile();
    profile::Catalog catalog(database);
    return analysis::crash::find_crashes(catalog);
  }
  profile::Crash crash() const { return found().crashes.at(0); }

  template <typename Facts>
  Facts verdict_facts() const {
    return std::get<Facts>(crash().verdict.facts);
  }
  template <typename Facts>
  Facts warning_facts(size_t index = 0) const {
    return std::get<Facts>(found().warnings.at(index).facts);
  }
};

inline CrashScenario with_data(const Scenario::Setup& setup = {}, MemoryKind kind = MemoryKind::managed) {
  CrashScenario run(setup);
  run.allocate(10, "data", kData, 4 * MiB, 10, kind);
  return run;
}

inline CrashScenario with_mappings(const char* api) {
  CrashScenario run;
  for (const uint64_t address : {kData, kData + 2 * MiB}) {
    run.add(Allocate{.time_ns = 10'000,
                     .address = address,
                     .bytes = 2 * MiB,
                     .api = run.text(api),
                     .kind = MemoryKind::device});
  }
  return run;
}

}  // namespace uvmprof::test

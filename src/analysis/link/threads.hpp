// What each host thread was last known to be doing: its NVTX ranges, and its place in the user's code.
#pragma once

#include <unordered_map>
#include <vector>

#include "analysis/link/page_set.hpp"
#include "analysis/link/process.hpp"

namespace uvmprof::analysis {

enum class LineLink : uint8_t { none, exact, approximate };

struct HostLine {
  Id stack = 0;
  Id site = 0;
  LineLink link = LineLink::none;
};

class Threads {
 public:
  explicit Threads(Process& process) : process_(process) {}

  void begin_range(const record::RangeBegin& begun);
  void end_range(const record::RangeEnd& ended);
  // A thread with no range of its own is taken to work for the main thread.
  Id range(uint32_t thread) const;

  // The thread made a call from here, so any copy that it was making is over.
  void note_call(uint32_t thread, Place place);
  // The thread is now inside a library that reads or writes these ranges for it.
  void note_copy(uint32_t thread, Place place, AddressRange destination, AddressRange source);

  HostLine line_of(const record::CpuFault& fault);

  void finish();

 private:
  struct Range {
    Id id;
    Id parent;
    Id name;
    int64_t iteration;
    uint32_t thread;
    int64_t start_ns;
    uint64_t handle;
  };

  struct Thread {
    std::vector<Range> open_ranges;
    Id last_site = 0;
    AddressRange destination{};
    AddressRange source{};
  };

  void write(const Range& range, std::optional<int64_t> end_ns);

  Process& process_;
  std::unordered_map<uint32_t, Thread> threads_;
  std::unordered_map<uint64_t, uint32_t> handle_threads_;
  std::unordered_map<Id, int64_t> iterations_;  // by name
  uint32_t last_active_ = 0;
};

}  // namespace uvmprof::analysis

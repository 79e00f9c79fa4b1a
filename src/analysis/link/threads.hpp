// What each host thread was last known to be doing: its NVTX ranges, and its place in the user's code.
#pragma once

#include <unordered_map>
#include <vector>

#include "analysis/link/page_set.hpp"
#include "analysis/link/process.hpp"

namespace uvmprof::analysis {

struct HostLine {
  StackId stack;
  SiteId site;
  LineLink link = LineLink::none;
};

class Threads {
 public:
  explicit Threads(Process& process) : process_(process) {}

  void begin_range(const record::RangeBegin& begun);
  void end_range(const record::RangeEnd& ended);
  // A thread with no range of its own is taken to work for the main thread.
  RangeId range(uint32_t thread) const;

  // The thread made a call from here, so any copy that it was making is over.
  void note_call(uint32_t thread, Place place);
  // The thread is now inside a library that reads or writes these ranges for it.
  void note_copy(uint32_t thread, Place place, AddressRange destination, AddressRange source);

  HostLine line_of(const record::CpuFault& fault);

  void finish();

 private:
  struct OpenRange {
    RangeId id;
    RangeId parent;
    NameId name;
    int64_t iteration;
    uint32_t thread;
    int64_t start_ns;
    uint64_t handle;
  };

  struct Thread {
    std::vector<OpenRange> open_ranges;
    SiteId last_site;
    AddressRange destination{};
    AddressRange source{};
  };

  void write(const OpenRange& range, std::optional<int64_t> end_ns);

  Process& process_;
  std::unordered_map<uint32_t, Thread> threads_;
  std::unordered_map<uint64_t, uint32_t> handle_threads_;
  std::unordered_map<NameId, int64_t> iterations_;
  uint32_t last_active_ = 0;
};

}  // namespace uvmprof::analysis

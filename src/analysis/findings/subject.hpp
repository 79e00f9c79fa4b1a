// A finding as its kind gets it, with the fixes and phrases that several kinds need.
#pragma once

#include "analysis/findings/kind.hpp"
#include "base/readable.hpp"
#include "wording/phrases.hpp"

namespace uvmprof::analysis::findings {

using Lines = std::vector<std::string>;

// The issues of one place, folded.
struct Finding {
  Issue worst;
  MoveSum to_gpu;
  MoveSum to_host;
  int64_t cost_ns = 0;
  std::optional<double> share;  // of the time that its processes ran
  std::vector<AllocationId> buffer_ids;
  std::vector<ProcessId> process_ids;
};

// The first kernel after a prefetch that is given its buffer.
struct FirstUse {
  LaunchId launch_id;
  int64_t lowest_address = 0;  // that any kernel is given in the buffer
  UVMPROF_COLUMNS(launch_id, lowest_address)
};

struct Subject : Context {
  Subject(const Context& context, const Finding& finding);

  // On the worst buffer, for the GPU and stream of its worst move.
  Fix fix(FixAction action, FixAnchor anchor, Range range = {}) const;
  FirstUse first_use() const;

  // "`x` (32 MiB, add.cu:12)", followed by how many more buffers there are
  std::string buffers() const;
  // "kernel `add` (add.cu:20)"
  std::string kernel() const { return wording::launch_text(catalog, launch); }
  // "host code at add.cu:30 in `main`"
  std::string host_code() const;
  // "add.cu:30"
  std::string place(SiteId site) const { return wording::place_text(catalog, site); }
  // "Before the launch at add.cu:20"
  std::string before(std::string_view what, SiteId site) const;
  // How much of the launch was paging; nothing if that is not known.
  std::string launch_time_line() const;

  // Of round trips: the two that take the pages from each other, and how much moves.
  std::string gpu_side() const;
  std::string other_side() const;
  std::string traffic_line(std::string_view which_took = "which took") const;
  std::string neighbour_line() const;

  const Finding& finding;
  const Issue& issue;  // the worst
  const profile::Buffer& buffer;
  const Move& up;    // its costliest move to a GPU
  const Move& down;  // and to the host
  const profile::Launch launch;
};

// "1,200 page faults", or "page faults" if they were not counted
inline std::string faults_text(int64_t count) {
  return count > 0 ? counted(count, "page fault") : "page faults";
}

// Whether prefetching the range of these moves would pay: they are not tiny, and they fill much of it.
inline bool suits_prefetch(int64_t bytes, Range range) {
  return bytes >= profile::kLeastPrefetchBytes && bytes * 4 >= range.size();
}

}  // namespace uvmprof::analysis::findings

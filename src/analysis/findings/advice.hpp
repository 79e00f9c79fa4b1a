// Putting a finding into words and code.
#pragma once

#include <string>
#include <vector>

#include "analysis/findings/fix_code.hpp"
#include "analysis/findings/symptom.hpp"

namespace uvmprof::analysis::findings {

struct Advice {
  int64_t allocation_id = 0;
  int64_t launch_id = 0;
  int64_t site_id = 0;             // the line to change
  std::vector<std::string> lines;  // the first stands by itself
  std::string fix;
};

// A finding, with the phrases that most kinds need.
struct Subject {
  Subject(store::Catalog& catalog, const Finding& finding);

  // "`x` (32 MiB, add.cu:12)", followed by how many more buffers there are
  std::string buffers() const;
  // "kernel `add` (add.cu:20)"
  std::string kernel() const;
  // "host code at add.cu:30 in `main`"
  std::string host_code() const;
  // "1,200 page faults", or "page faults" if they were not counted
  static std::string faults(int64_t count);

  Advice advice(int64_t site_id, std::vector<std::string> lines, FixCode code) const;

  store::Catalog& catalog;
  const Finding& finding;
  const Symptom& symptom;  // the worst
  const Buffer& buffer;
  const Visit& up;    // its costliest visit to a GPU
  const Visit& down;  // and to the host
  const store::Launch& launch;
};

// Below this, a prefetch call costs about as much as the faults that it saves.
inline constexpr int64_t kLeastPrefetchBytes = 128 << 10;

// Whether prefetching the range of these moves would pay: they are not tiny, and they fill much of it.
bool suits_prefetch(int64_t bytes, const Range& range);

Advice advise_on_upload(const Subject& subject);
Advice advise_on_readback(const Subject& subject);
Advice advise_on_first_touch(const Subject& subject);
Advice advise_on_eviction(const Subject& subject);
Advice advise_on_unsynchronized(const Subject& subject);

Advice advise_on_ping_pong(const Subject& subject);
Advice advise_on_shared_page(const Subject& subject);
Advice advise_on_thrashing(const Subject& subject);
Advice advise_on_read_mostly(const Subject& subject);
Advice advise_on_wasted_prefetch(const Subject& subject);

}  // namespace uvmprof::analysis::findings

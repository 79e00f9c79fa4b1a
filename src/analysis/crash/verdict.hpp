#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/crash/scene.hpp"

namespace uvmprof::analysis::crash {

// One pointer that a suspect was given.
struct Given {
  const store::Launch* launch;
  const store::Argument* argument;
};

struct Verdict {
  std::string word;
  int64_t allocation_id = 0;
  std::string headline;
  std::vector<std::string> facts;
  std::string fix;
  std::vector<Suspect> suspects;  // those that the evidence leaves
  bool sanitizer_helps = false;
};

Verdict judge_gpu_access(const Scene& scene);
Verdict judge_host_access(const Scene& scene);
Verdict judge_without_address(const Scene& scene);

// Verdicts that either processor can reach.
Verdict use_after_end(const Scene& scene, int64_t allocation_id, std::vector<Suspect> suspects);
Verdict null_pointer(const Scene& scene, std::vector<Suspect> suspects);
Verdict failure_on_live_memory(const Scene& scene, int64_t allocation_id, std::vector<Suspect> suspects);
Verdict refused_allocation(const Scene& scene, const FailedCall& call);

// Below this, an address is a null pointer plus an offset.
inline constexpr int64_t kNullRegionBytes = int64_t{1} << 20;

// An access is blamed on a buffer only within this many times its size. A byte offset that is added to a
// pointer to the widest vector type reaches that far.
inline constexpr int64_t kOverrunReach = 16;

// The driver maps memory in blocks of this size, so an overrun faults no sooner than the end of one.
inline constexpr int64_t kMappedBlockBytes = int64_t{2} << 20;

std::vector<Given> given_where(const Scene& scene, const std::function<bool(const Given&)>& matches);

// The suspects that were given any of these; all of them if there is none.
std::vector<Suspect> holders(const Scene& scene, const std::vector<Given>& given);

// "Kernel `scale`", "A kernel", "The host"
std::string culprit_text(const Scene& scene, const std::vector<Suspect>& suspects);

// "Kernel `scale` wrote to", "The host read"
std::string deed_text(const Scene& scene, const std::vector<Suspect>& suspects);

// "page 0x7f0000000000", "address 0x7f0000000010"
std::string location_text(const Failure& failure);

// "The 1st argument of kernel `scale`"
std::string given_text(const Scene& scene, const Given& given);

// Which launch it was, or which it could have been.
std::vector<std::string> suspect_lines(const Scene& scene, const std::vector<Suspect>& suspects);

// Checks only these suspects, as far as their position in a second run can be told.
std::string sanitizer_command(const Scene& scene, const std::vector<Suspect>& suspects);

inline void append(std::vector<std::string>& lines, const std::vector<std::string>& more) {
  lines.insert(lines.end(), more.begin(), more.end());
}

}  // namespace uvmprof::analysis::crash

#include "run/descendants.hpp"

#include <fmt/core.h>

#include <sstream>

#include "base/files.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "run/installation.hpp"

namespace uvmprof::run {
namespace {

using namespace std::chrono_literals;
using record::DoubtKind;

constexpr auto kPauseBetweenLooks = 100ms;
// When a process is first seen, CUDA may be about to load the collector.
constexpr int kTimesSeenToReport = 2;

std::string proc_file(pid_t pid, std::string_view name) { return fmt::format("/proc/{}/{}", pid, name); }

// uvmprof adopts orphans, so these are all that the program has started.
std::vector<pid_t> descendants() {
  std::vector<pid_t> found{getpid()};
  for (size_t index = 0; index < found.size(); ++index) {
    const std::string tasks = proc_file(found[index], "task/");
    for (const std::string& task : list_directory(tasks)) {
      std::istringstream children(read_file(tasks + task + "/children").value_or(""));
      for (pid_t child = 0; children >> child;) found.push_back(child);
    }
  }
  found.erase(found.begin());
  return found;
}

std::string name_of(pid_t pid) {
  return std::string(trimmed(read_file(proc_file(pid, "comm")).value_or("")));
}

std::optional<DoubtKind> doubt_about(pid_t pid) {
  const std::optional<std::string> maps = read_file(proc_file(pid, "maps"));
  if (!maps) {
    const bool is_another_users = errno == EACCES;
    return is_another_users ? std::optional(DoubtKind::unseen_process) : std::nullopt;
  }
  const bool uses_cuda = maps->find("/nvidia-uvm") != std::string::npos;
  if (uses_cuda && maps->find(base_name(collector_path())) == std::string::npos)
    return DoubtKind::unrecorded_process;
  return std::nullopt;
}

}  // namespace

void Descendants::watch() {
  if (std::chrono::steady_clock::now() < looked_at_ + kPauseBetweenLooks) return;
  for (const pid_t pid : descendants()) {
    if (follower_.follows(pid)) continue;
    const std::optional<DoubtKind> doubt = doubt_about(pid);
    if (!doubt || ++times_seen_[pid] != kTimesSeenToReport) continue;
    follower_.doubts().add(
        *doubt, 1,
        fmt::format("pid {}, {}, {}", pid, name_of(pid),
                    doubt == DoubtKind::unseen_process ? "which runs as another user"
                                                       : "which did not load the collector"));
  }
  looked_at_ = std::chrono::steady_clock::now();
}

void Descendants::report_survivors() {
  for (const pid_t pid : descendants()) {
    const std::string name = name_of(pid);
    if (follower_.follows(pid) || name.empty() || name == GroupSignalProbe::kProcessName) continue;
    follower_.doubts().add(DoubtKind::unseen_process, 1,
                           fmt::format("pid {}, {}, which was left running", pid, name));
  }
}

}  // namespace uvmprof::run

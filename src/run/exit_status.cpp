#include "run/exit_status.hpp"

#include <poll.h>
#include <sys/ioctl.h>

#include <cstdint>

#include "base/files.hpp"

namespace uvmprof::run {
namespace {

// The start of struct pidfd_info, which older kernel headers lack.
struct PidfdInfo {
  uint64_t mask;
  uint64_t cgroup;
  uint32_t ids[11];
  int32_t wait_status;
};
constexpr uint64_t kInfoExit = 1 << 3;
constexpr unsigned long kGetInfo = _IOWR(0xFF, 11, PidfdInfo);

std::optional<int> status_of_zombie(pid_t pid) {
  // The state follows the command's name, and the wait status is the last field.
  const std::string stat = read_file("/proc/" + std::to_string(pid) + "/stat").value_or("");
  const size_t name_end = stat.rfind(')');
  if (name_end == std::string::npos || stat.compare(name_end, 3, ") Z") != 0) return std::nullopt;
  return std::atoi(stat.c_str() + stat.rfind(' '));
}

}  // namespace

bool has_ended(int pidfd) {
  pollfd ended{pidfd, POLLIN, 0};
  return poll(&ended, 1, 0) > 0;
}

std::optional<int> wait_status_of(int pidfd, pid_t pid) {
  if (const std::optional<int> status = status_of_zombie(pid)) return status;
  PidfdInfo info{.mask = kInfoExit};
  if (ioctl(pidfd, kGetInfo, &info) == 0 && (info.mask & kInfoExit) != 0) return info.wait_status;
  return std::nullopt;
}

}  // namespace uvmprof::run

#pragma once

#include <sys/types.h>

#include <optional>

namespace uvmprof::run {

// The wait status of a process that is not uvmprof's child, where the kernel still tells it: while the
// process is a zombie, and from Linux 6.15 for as long as its pidfd is held.
std::optional<int> wait_status_of(int pidfd, pid_t pid);

bool has_ended(int pidfd);

}  // namespace uvmprof::run

// Tells a signal that was sent to the whole process group, which the program has received already, from one
// that was sent to uvmprof alone. The kernel does not say which, so an idle process in the group is asked
// whether it got the signal too.
#pragma once

#include <sys/types.h>

#include <string_view>

#include "base/handles.hpp"

namespace uvmprof::run {

class GroupSignalProbe {
 public:
  // Unlike uvmprof's own, so that `pkill uvmprof` does not look like a signal to the group.
  static constexpr std::string_view kProcessName = "signal-witness";

  // Create it before any other thread.
  GroupSignalProbe();
  GroupSignalProbe(const GroupSignalProbe&) = delete;
  GroupSignalProbe& operator=(const GroupSignalProbe&) = delete;
  ~GroupSignalProbe();

  bool also_received(int number, pid_t sender) const;

 private:
  FileDescriptor socket_;
  pid_t pid_ = -1;
};

}  // namespace uvmprof::run

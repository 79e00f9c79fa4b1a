#pragma once

#include <sys/signalfd.h>
#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <span>
#include <string>

#include "base/handles.hpp"
#include "run/environment.hpp"
#include "run/group_signal_probe.hpp"

namespace uvmprof::run {

// Throws Error, with a shell's exit code, unless `name` can be run.
void require_program(const std::string& name);

// As a shell reports a wait status: the exit code, or 128 and the signal.
int shell_status(int wait_status);

// For a program that a signal ended, ends uvmprof by that signal, so that a shell reacts as it would without
// uvmprof. Otherwise returns the exit code.
int end_like(int wait_status);

// The user's program, with uvmprof's own standard streams. While one exists, signals are passed on to the
// program instead of ending uvmprof. Create it before any other thread.
class Program {
 public:
  Program();
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();  // waits for it

  // With `output`, the program's standard output goes to that descriptor.
  void start(std::span<const std::string> command, const Environment& environment, int output = -1);

  // Returns early if a child ends or a signal arrives.
  void wait(std::chrono::milliseconds longest);

  void wait_to_end();

  pid_t pid() const { return pid_; }
  std::optional<int> wait_status() const { return wait_status_; }

  // Whether anything that it started is still running.
  bool has_descendants() const { return has_descendants_; }

  // How many requests to stop have arrived.
  int interruptions() const { return interruptions_; }

 private:
  void pass_on(const signalfd_siginfo& info);

  GroupSignalProbe probe_;
  sigset_t original_mask_{};
  FileDescriptor signals_;
  pid_t pid_ = 0;
  std::optional<int> wait_status_;
  bool has_descendants_ = true;
  int interruptions_ = 0;
};

}  // namespace uvmprof::run

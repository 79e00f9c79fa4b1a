#include "run/group_signal_probe.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "base/files.hpp"

namespace uvmprof::run {
namespace {

// A job scheduler signals the processes of a job one after another, so the probe's signal may come late.
constexpr timespec kLongestWait{.tv_nsec = 20'000'000};

void take_own_name() {
  prctl(PR_SET_NAME, GroupSignalProbe::kProcessName.data());
  const size_t argument_bytes = read_file("/proc/self/cmdline").value_or("").size();
  if (argument_bytes == 0) return;
  std::memset(program_invocation_name, 0, argument_bytes);
  GroupSignalProbe::kProcessName.copy(program_invocation_name, argument_bytes - 1);
}

// Answers each signal's number with its sender, or -1, until uvmprof has gone.
[[noreturn]] void answer(int socket) {
  sigset_t signals{};
  sigfillset(&signals);
  sigprocmask(SIG_SETMASK, &signals, nullptr);
  take_own_name();
  // It must keep none of the user's pipes open.
  for (const std::string& name : list_directory("/proc/self/fd")) {
    if (const int file = std::atoi(name.c_str()); file != socket) close(file);
  }
  for (int number = 0; read(socket, &number, sizeof number) == sizeof number;) {
    sigemptyset(&signals);
    sigaddset(&signals, number);
    siginfo_t info{};
    const pid_t sender = sigtimedwait(&signals, &info, &kLongestWait) == number ? info.si_pid : -1;
    send(socket, &sender, sizeof sender, MSG_NOSIGNAL);
  }
  for (;;) syscall(SYS_exit_group, 0);
}

}  // namespace

GroupSignalProbe::GroupSignalProbe() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return;
  socket_ = FileDescriptor(ends[0]);
  const FileDescriptor theirs(ends[1]);
  const timeval longest_wait{.tv_sec = 1};
  setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &longest_wait, sizeof longest_wait);
  // With no exit signal, waiting for the program's processes passes over this one.
  pid_ = static_cast<pid_t>(syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L));
  if (pid_ != 0) return;
  socket_ = {};
  answer(theirs.get());
}

GroupSignalProbe::~GroupSignalProbe() {
  if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, __WALL);
}

bool GroupSignalProbe::also_received(int number, pid_t sender) const {
  pid_t its_sender = -1;
  return send(socket_.get(), &number, sizeof number, MSG_NOSIGNAL) == sizeof number &&
         read(socket_.get(), &its_sender, sizeof its_sender) == sizeof its_sender && its_sender == sender;
}

}  // namespace uvmprof::run

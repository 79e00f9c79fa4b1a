#include "run/program.hpp"

#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <sstream>
#include <vector>

#include "base/error.hpp"

namespace uvmprof::run {
namespace {

constexpr int kNotExecutable = 126;
constexpr int kNotFound = 127;

// 0, or why not.
int obstacle_to_running(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return errno;
  if (S_ISDIR(status.st_mode)) return EISDIR;
  return access(path.c_str(), X_OK) == 0 ? 0 : errno;
}

[[noreturn]] void cannot_run(const std::string& name, int error) {
  const std::string cause = "cannot run " + name + ": " + errno_text(error);
  if (error == EACCES)
    throw Error(cause, "Make it executable with chmod +x, or name its interpreter first.", kNotExecutable);
  if (error == ENOEXEC)
    throw Error(cause, "Name its interpreter first, or give it a #! line.", kNotExecutable);
  if (error != ENOENT) throw Error(cause, "Name a program.", kNotExecutable);
  if (obstacle_to_running(name) != 0) throw Error(cause, "Check its name and path.", kNotFound);
  throw Error(cause,
              name.find('/') == std::string::npos
                  ? "It is not on PATH: write ./" + name + "."
                  : "Its interpreter is missing: check its #! line and line endings.",
              kNotFound);
}

std::vector<std::string> merged_environment(const Environment& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!changes.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : changes) entries.push_back(name + "=" + value);
  return entries;
}

std::vector<char*> pointers_to(std::span<const std::string> words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// Not if it was ignored from the start, as under nohup.
bool asks_to_stop(int number) {
  struct sigaction action {};
  sigaction(number, nullptr, &action);
  return action.sa_handler != SIG_IGN &&
         (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT);
}

}  // namespace

void require_program(const std::string& name) {
  const char* search_path = std::getenv("PATH");
  if (name.find('/') != std::string::npos) {
    if (const int error = obstacle_to_running(name)) cannot_run(name, error);
  } else if (search_path != nullptr) {
    std::istringstream folders(std::string(search_path) + ":");
    for (std::string folder; std::getline(folders, folder, ':');) {
      if (obstacle_to_running((folder.empty() ? "." : folder) + "/" + name) == 0) return;
    }
    cannot_run(name, ENOENT);
  }
}

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int end_like(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return WEXITSTATUS(wait_status);
  std::fflush(nullptr);
  prctl(PR_SET_DUMPABLE, 0);  // a core of uvmprof would replace the program's
  sigset_t fatal{};
  sigemptyset(&fatal);
  sigaddset(&fatal, WTERMSIG(wait_status));
  signal(WTERMSIG(wait_status), SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &fatal, nullptr);
  raise(WTERMSIG(wait_status));
  return shell_status(wait_status);
}

Program::Program() {
  sigset_t handled{};
  sigfillset(&handled);
  // These are about uvmprof's own code, or stop and resume the whole job.
  for (const int number :
       {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT}) {
    sigdelset(&handled, number);
  }
  signal(SIGCHLD, SIG_DFL);  // were it ignored, the exit status would be thrown away
  pthread_sigmask(SIG_BLOCK, &handled, &original_mask_);
  signals_ = FileDescriptor(signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK));
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

Program::~Program() {
  wait_to_end();
  for (signalfd_siginfo late{}; read(signals_.get(), &late, sizeof late) > 0;) {
  }
  pthread_sigmask(SIG_SETMASK, &original_mask_, nullptr);
}

void Program::start(std::span<const std::string> command, const Environment& environment, int output) {
  const std::vector<std::string> variables = merged_environment(environment);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  posix_spawnattr_setsigmask(&attributes, &original_mask_);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (output >= 0) posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  pid_t started = 0;
  const int error = posix_spawnp(&started, command.front().c_str(), &actions, &attributes,
                                 pointers_to(command).data(), pointers_to(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) cannot_run(command.front(), error);
  pid_ = started;
  wait_status_.reset();
  has_descendants_ = true;
}

void Program::pass_on(const signalfd_siginfo& info) {
  const auto number = static_cast<int>(info.ssi_signo);
  const auto sender = static_cast<pid_t>(info.ssi_pid);
  // uvmprof's own writes raise SIGPIPE and SIGXFSZ, and then fail.
  if (number == SIGCHLD || sender == getpid() || (number == SIGXCPU && info.ssi_code == SI_KERNEL)) return;
  interruptions_ += asks_to_stop(number) ? 1 : 0;
  const bool has_it = probe_.also_received(number, sender) && getpgid(pid_) == getpgrp();
  if (!has_it && pid_ != 0 && !wait_status_) kill(pid_, number);
}

void Program::wait_to_end() {
  while (pid_ != 0 && !wait_status_) wait(std::chrono::seconds(1));
}

void Program::wait(std::chrono::milliseconds longest) {
  pollfd ready{signals_.get(), POLLIN, 0};
  poll(&ready, 1, static_cast<int>(longest.count()));
  for (signalfd_siginfo info{}; read(signals_.get(), &info, sizeof info) == sizeof info;) pass_on(info);
  int status = 0;
  pid_t ended = 0;
  while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
    if (ended == pid_) wait_status_ = status;
  }
  has_descendants_ = ended == 0;
}

}  // namespace uvmprof::run

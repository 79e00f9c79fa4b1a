#include "run/streams.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/error.hpp"
#include "base/files.hpp"

namespace uvmprof::run {
namespace {

// A launcher that has no input to give closes the pipe just after it has started uvmprof.
constexpr int kTimeToCloseMs = 200;

bool is_pipe_with_input() {
  struct stat input {};
  if (fstat(STDIN_FILENO, &input) != 0 || !(S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode))) return false;
  pollfd ready{STDIN_FILENO, POLLIN, 0};
  int waiting_bytes = 0;
  return poll(&ready, 1, kTimeToCloseMs) != 1 || ioctl(STDIN_FILENO, FIONREAD, &waiting_bytes) != 0 ||
         waiting_bytes > 0;
}

}  // namespace

RepeatableInput::RepeatableInput() : start_(lseek(STDIN_FILENO, 0, SEEK_CUR)) {
  if (!is_pipe_with_input()) return;
  throw Error("standard input is a pipe, which only the first run could read",
              "Redirect it from a file, or add < /dev/null if the program reads nothing.", 2);
}

void RepeatableInput::rewind() const {
  if (start_ >= 0) lseek(STDIN_FILENO, start_, SEEK_SET);
}

void give_up_inherited_files() {
  const FileDescriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const std::string& name : list_directory("/proc/self/fd")) {
    const int file = std::atoi(name.c_str());
    struct stat status {};
    // All of uvmprof's own are closed on exec.
    if (file == STDERR_FILENO || fcntl(file, F_GETFD) != 0 || fstat(file, &status) != 0) continue;
    if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) dup2(nothing.get(), file);
  }
}

}  // namespace uvmprof::run

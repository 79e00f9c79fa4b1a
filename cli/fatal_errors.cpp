#include "fatal_errors.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <exception>

#include "base/error.hpp"
#include "base/text.hpp"

namespace uvmprof::cli {
namespace {

std::string next_step_text;

[[noreturn]] void give_up() {
  const char* cause = "an internal error";
  try {
    if (const std::exception_ptr error = std::current_exception()) std::rethrow_exception(error);
  } catch (const std::exception& error) {
    cause = cause_of(error);
  }
  std::fprintf(stderr, "uvmprof: cannot go on: %s\n%s\n", cause, next_step_text.c_str());
  sigset_t none{};
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  wait(nullptr);
  _exit(1);
}

}  // namespace

void catch_fatal_errors() { std::set_terminate(give_up); }

void set_next_step_after_fatal_error(std::string_view next_step) { next_step_text = printable(next_step); }

}  // namespace uvmprof::cli

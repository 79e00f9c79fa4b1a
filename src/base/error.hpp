#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace uvmprof {

// A failure that the user can act on: what went wrong, and what to do next.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& cause, std::string next_step = {}, int exit_code = 1)
      : std::runtime_error(cause), next_step_(std::move(next_step)), exit_code_(exit_code) {}

  const std::string& next_step() const { return next_step_; }
  int exit_code() const { return exit_code_; }

 private:
  std::string next_step_;
  int exit_code_;
};

inline const char* cause_of(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
}

inline std::string errno_text(int code = errno) { return std::generic_category().message(code); }

}  // namespace uvmprof

#pragma once

#include <sys/stat.h>

#include <optional>
#include <span>
#include <string>
#include <utility>

#include "base/error.hpp"

namespace uvmprof::store {

// The same for every name of one file; none if there is no such file.
inline std::optional<std::pair<dev_t, ino_t>> file_identity(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return std::pair(status.st_dev, status.st_ino);
}

// Not even --force replaces what a command reads.
inline void refuse_input_as_output(const std::string& output, std::span<const std::string> inputs) {
  const auto identity = file_identity(output);
  for (const std::string& input : inputs) {
    if (identity && identity == file_identity(input)) {
      throw Error(output + " is also an input", "Choose another output file.");
    }
  }
}

}  // namespace uvmprof::store

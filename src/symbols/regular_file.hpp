#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>

#include "base/handles.hpp"

namespace uvmprof::symbols {

struct RegularFile {
  FileDescriptor fd;
  size_t bytes = 0;
  int64_t modified_s = 0;
};

// Paths come from journals and debug data, and merely opening a pipe or a device can block or act.
inline std::optional<RegularFile> open_regular_file(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  FileDescriptor fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!fd) return std::nullopt;
  return RegularFile{std::move(fd), static_cast<size_t>(status.st_size), status.st_mtime};
}

}  // namespace uvmprof::symbols

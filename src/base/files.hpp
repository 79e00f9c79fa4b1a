#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/handles.hpp"

namespace uvmprof {

// Reads to the end rather than by size, which files in /proc and /sys do not have.
inline std::optional<std::string> read_file(const std::string& path) {
  const FileDescriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string text;
  char block[16384];
  for (;;) {
    const ssize_t count = ::read(file.get(), block, sizeof block);
    if (count == 0) return text;
    if (count > 0) {
      text.append(block, count);
    } else if (errno != EINTR) {
      return std::nullopt;
    }
  }
}

inline bool write_all(int fd, const void* data, size_t bytes) {
  for (const char* next = static_cast<const char*>(data); bytes > 0;) {
    const ssize_t count = ::write(fd, next, bytes);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return false;
    next += count;
    bytes -= count;
  }
  return true;
}

// Sorted, and without the names that begin with a dot.
inline std::vector<std::string> list_directory(const std::string& path) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(::opendir(path.c_str()), ::closedir);
  while (const dirent* entry = directory ? ::readdir(directory.get()) : nullptr) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

inline std::string temporary_directory() {
  const char* named = std::getenv("TMPDIR");
  return named != nullptr && *named != '\0' ? named : "/tmp";
}

// How much one of uvmprof's files may take of the disk that holds `path`, if it takes `used_bytes` now: a
// quarter of what would be free without it. The rest is the program's.
inline uint64_t fair_share_of_disk(const std::string& path, uint64_t used_bytes) {
  struct statvfs disk {};
  // A file system with no limit reports no blocks.
  if (::statvfs(path.c_str(), &disk) != 0 || disk.f_blocks == 0) return INT64_MAX;
  return (disk.f_bavail * disk.f_frsize + used_bytes) / 4;
}

inline std::string link_target(const std::string& path) {
  char target[4096];
  return {target, static_cast<size_t>(std::max<ssize_t>(0, ::readlink(path.c_str(), target, sizeof target)))};
}

}  // namespace uvmprof

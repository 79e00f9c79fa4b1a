// Text that a user wrote: queries, rules, baselines and plans.
#pragma once

#include <cstdio>
#include <memory>
#include <string>

#include "base/error.hpp"
#include "base/readable.hpp"

namespace uvmprof {

// All of a stream, which is null if it could not be opened. Throws Error as soon as it passes `most_bytes`.
inline std::string read_text(std::FILE* stream, const std::string& name, size_t most_bytes) {
  constexpr const char* kNextStep = "Check the file's name.";
  std::string text;
  char block[65536];
  while (const size_t count = stream != nullptr ? std::fread(block, 1, sizeof block, stream) : 0) {
    if (text.append(block, count).size() > most_bytes)
      throw Error(name + " is longer than " + bytes_text(static_cast<int64_t>(most_bytes)), kNextStep);
  }
  if (stream == nullptr || std::ferror(stream) != 0)
    throw Error("cannot read " + name + ": " + errno_text(), kNextStep);
  return text;
}

// The file may be a pipe.
inline std::string read_text_file(const std::string& path, size_t most_bytes) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "re"), std::fclose);
  return read_text(file.get(), path, most_bytes);
}

}  // namespace uvmprof

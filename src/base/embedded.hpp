#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace uvmprof {

// A text file compiled into the program by CMake's uvmprof_embed.
struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};

inline std::string_view embedded_text(std::span<const EmbeddedFile> files, std::string_view name) {
  for (const EmbeddedFile& file : files) {
    if (file.name == name) return file.text;
  }
  throw std::logic_error("not embedded: " + std::string(name));
}

}  // namespace uvmprof

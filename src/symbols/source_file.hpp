#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "symbols/symbolizer.hpp"

namespace uvmprof::symbols {

class SourceFile {
 public:
  // Has no lines if the file is unreadable, too large, not text, or was edited after `built_s`.
  SourceFile(const std::string& path, std::optional<int64_t> built_s);

  std::vector<SourceLine> around(uint32_t line) const;

 private:
  std::string text_;
  std::vector<uint32_t> line_starts_;
};

}  // namespace uvmprof::symbols

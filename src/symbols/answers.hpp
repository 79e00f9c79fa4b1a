// What a symbolizer has been asked, with its answers, and their file form.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "symbols/symbolizer.hpp"

namespace uvmprof::symbols {

struct Answers {
  // By module path, build id and offset.
  std::map<std::tuple<std::string, std::string, uint64_t>, std::vector<Frame>, std::less<>> frames;
  // By file and line.
  std::map<std::tuple<std::string, uint32_t>, std::vector<SourceLine>, std::less<>> source;
};

void write_answers(const Answers& answers, const std::string& path);
Answers read_answers(const std::string& path);

}  // namespace uvmprof::symbols

#include "run/output_name.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "record/settings.hpp"

namespace uvmprof::run {

std::string host_name() {
  char name[256] = {};
  gethostname(name, sizeof name - 1);
  return name;
}

std::string expand_output_name(std::string_view pattern) {
  std::string name;
  for (size_t index = 0; index < pattern.size(); ++index) {
    const std::string_view next = pattern.substr(index, 2);
    if (next == "%h") {
      name += host_name();
    } else if (next == "%p") {
      name += std::to_string(getpid());
    } else if (next == "%r") {
      name += std::to_string(std::max(0, record::rank_from_environment()));
    } else {
      name += pattern[index];
      if (next != "%%") continue;
    }
    ++index;
  }
  return name;
}

std::string default_output_name(std::string_view program) {
  std::string stem(program.substr(program.rfind('/') + 1));
  if (const int rank = record::rank_from_environment(); rank >= 0) stem += fmt::format(".rank{}", rank);
  std::string name = stem + ".uvmprof.db";
  for (int number = 2; access(name.c_str(), F_OK) == 0; ++number)
    name = fmt::format("{}.{}.uvmprof.db", stem, number);
  return name;
}

bool is_shared_between_ranks(std::string_view pattern) {
  if (pattern.find("%r") != pattern.npos || pattern.find("%p") != pattern.npos) return false;
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* ranks = std::getenv(variable)) return std::atoi(ranks) > 1;
  }
  return false;
}

}  // namespace uvmprof::run

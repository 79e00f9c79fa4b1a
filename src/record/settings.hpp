// What `uvmprof run` tells the collector, through the environment.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "record/vocabulary.hpp"

namespace uvmprof::record {

struct Settings {
  std::string journal;  // the directory
  std::string channel;  // the secret name of uvmprof's socket; see handover.hpp
  Source source = Source::automatic;
  Detail detail = Detail::full;
  // The window in which paging is recorded, on the journal's clock.
  int64_t open_ns = 0;
  int64_t close_ns = INT64_MAX;
  bool follows_profiler_api = false;  // and only from cudaProfilerStart to cudaProfilerStop
};

std::map<std::string, std::string> to_environment(const Settings& settings);

// Nothing unless this process was started by `uvmprof run`.
std::optional<Settings> settings_from_environment();

// The rank that an MPI or Slurm launcher gave this process, or -1.
int32_t rank_from_environment();

}  // namespace uvmprof::record

#include "record/settings.hpp"

#include <cstdlib>

namespace uvmprof::record {
namespace {

constexpr const char* kJournal = "UVMPROF_JOURNAL";
constexpr const char* kChannel = "UVMPROF_CHANNEL";
constexpr const char* kSource = "UVMPROF_SOURCE";
constexpr const char* kDetail = "UVMPROF_DETAIL";
constexpr const char* kOpen = "UVMPROF_OPEN_NS";
constexpr const char* kClose = "UVMPROF_CLOSE_NS";
constexpr const char* kProfilerApi = "UVMPROF_PROFILER_API";

const char* variable(const char* name, const char* otherwise = "") {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : value;
}

}  // namespace

std::map<std::string, std::string> to_environment(const Settings& settings) {
  return {{kJournal, settings.journal},
          {kChannel, settings.channel},
          {kSource, word(settings.source)},
          {kDetail, word(settings.detail)},
          {kOpen, std::to_string(settings.open_ns)},
          {kClose, std::to_string(settings.close_ns)},
          {kProfilerApi, settings.follows_profiler_api ? "1" : "0"}};
}

std::optional<Settings> settings_from_environment() {
  if (*variable(kJournal) == '\0') return std::nullopt;
  return Settings{.journal = variable(kJournal),
                  .channel = variable(kChannel),
                  .source = from_word<Source>(variable(kSource)).value_or(Source::automatic),
                  .detail = from_word<Detail>(variable(kDetail)).value_or(Detail::full),
                  .open_ns = std::atoll(variable(kOpen)),
                  .close_ns = *variable(kClose) == '\0' ? INT64_MAX : std::atoll(variable(kClose)),
                  .follows_profiler_api = *variable(kProfilerApi) == '1'};
}

int32_t rank_from_environment() {
  // MPI's own come first: under mpirun inside a Slurm job, SLURM_PROCID is the launcher's.
  for (const char* name :
       {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK", "SLURM_PROCID"}) {
    if (*variable(name) != '\0') return std::atoi(variable(name));
  }
  return -1;
}

}  // namespace uvmprof::record

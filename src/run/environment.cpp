#include "run/environment.hpp"

#include <cstdlib>

#include "base/error.hpp"
#include "run/installation.hpp"

namespace uvmprof::run {
namespace {

bool is_set(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0';
}

// NVTX and Kokkos each load one tool, so one that the user chose stays.
Environment annotation_environment() {
  const std::string collector = collector_path();
  Environment environment{{"UVMPROF_COLLECTOR", collector}};
  if (!is_set("NVTX_INJECTION64_PATH")) environment["NVTX_INJECTION64_PATH"] = collector;
  if (!is_set("KOKKOS_TOOLS_LIBS") && !is_set("KOKKOS_PROFILE_LIBRARY") &&
      collector.find(';') == std::string::npos) {
    environment["KOKKOS_TOOLS_LIBS"] = collector;
  }
  // PYTHONPATH has no way to quote its separator.
  if (const std::string startup = private_file("python"); startup.find(':') == std::string::npos) {
    environment["PYTHONPATH"] = is_set("PYTHONPATH") ? startup + ":" + std::getenv("PYTHONPATH") : startup;
  }
  return environment;
}

}  // namespace

Environment injection_environment() {
  constexpr const char* kInjection = "CUDA_INJECTION64_PATH";
  if (is_set(kInjection)) {
    throw Error(std::string(kInjection) + " already names " + std::getenv(kInjection) +
                    ", and CUDA loads only one such tool",
                "Unset it, or run uvmprof outside that tool.");
  }
  return {{kInjection, collector_path()}};
}

Environment recording_environment(const record::Settings& settings) {
  Environment environment = injection_environment();
  environment.merge(annotation_environment());
  environment.merge(record::to_environment(settings));
  return environment;
}

}  // namespace uvmprof::run

#include "run/environment.hpp"

#include <cstdlib>

#include "base/error.hpp"
#include "run/installation.hpp"

namespace uvmprof::run {

Environment injection_environment() {
  constexpr const char* kInjection = "CUDA_INJECTION64_PATH";
  if (const char* other = std::getenv(kInjection); other != nullptr && *other != '\0') {
    throw Error(std::string(kInjection) + " already names " + other + ", and CUDA loads only one such tool",
                "Unset it, or run uvmprof outside that tool.");
  }
  return {{kInjection, collector_path()}};
}

Environment recording_environment(const record::Settings& settings) {
  Environment environment = injection_environment();
  environment.merge(record::to_environment(settings));
  return environment;
}

}  // namespace uvmprof::run

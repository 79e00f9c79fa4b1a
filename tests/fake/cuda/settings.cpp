#include "cuda/settings.hpp"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <sstream>
#include <thread>

namespace fake {
namespace {

Settings parse(const char* text) {
  Settings parsed;
  const std::map<std::string, std::string*> words = {{"driver", &parsed.driver}, {"fail", &parsed.fail}};
  const std::map<std::string, int64_t*> numbers = {{"tools_node", &parsed.tools_node},
                                                   {"gpus", &parsed.gpus},
                                                   {"hmm", &parsed.hmm},
                                                   {"concurrent", &parsed.concurrent},
                                                   {"gpu_mib", &parsed.gpu_mib},
                                                   {"managed_mib", &parsed.managed_mib},
                                                   {"fault_us", &parsed.fault_us},
                                                   {"duplicates", &parsed.duplicates},
                                                   {"thrash_us", &parsed.thrash_us},
                                                   {"publish_ms", &parsed.publish_ms},
                                                   {"cupti_slots", &parsed.cupti_slots},
                                                   {"cupti_held", &parsed.cupti_held},
                                                   {"subscribe_error", &parsed.subscribe_error},
                                                   {"cupti_version", &parsed.cupti_version},
                                                   {"shifted", &parsed.shifted},
                                                   {"counted_percent", &parsed.counted_percent},
                                                   {"fail_after", &parsed.fail_after}};
  std::istringstream entries(text == nullptr ? "" : text);
  for (std::string entry; entries >> entry;) {
    const std::string key = entry.substr(0, entry.find('='));
    const std::string value = entry.substr(entry.find('=') + 1);
    if (words.contains(key)) {
      *words.at(key) = value;
    } else if (numbers.contains(key)) {
      *numbers.at(key) = std::stoll(value);
    } else {
      std::fprintf(stderr, "FAKE_CUDA has no setting '%s'\n", key.c_str());
      std::abort();
    }
  }
  return parsed;
}

}  // namespace

const Settings& settings() {
  struct Parsed {
    Settings settings = parse(std::getenv("FAKE_CUDA"));
  };
  return instance<Parsed>().settings;
}

bool failing(std::string_view function) {
  static std::atomic<int64_t> calls = 0;
  return function == settings().fail && calls++ >= settings().fail_after;
}

int64_t now_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_RAW, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

void sleep_until(int64_t time_ns) {
  for (int64_t left_ns = 0; (left_ns = time_ns - now_ns()) > 0;) {
    std::this_thread::sleep_for(std::chrono::nanoseconds(left_ns));
  }
}

}  // namespace fake

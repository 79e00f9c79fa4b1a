// The machine that is faked, from FAKE_CUDA="key=value key=value".
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace fake {

inline constexpr uint64_t kPageBytes = 4096;
inline constexpr uint64_t kBlockBytes = 2 << 20;

struct Settings {
  std::string driver = "580.95.05";
  int64_t tools_node = 1;
  int64_t gpus = 1;
  int64_t hmm = 0;
  int64_t concurrent = 1;
  int64_t gpu_mib = 4096;
  int64_t managed_mib = 16384;
  int64_t fault_us = 30;
  int64_t duplicates = 3;
  int64_t thrash_us = 0;
  int64_t publish_ms = 0;
  int64_t cupti_slots = 8192;
  int64_t cupti_held = 0;
  int64_t subscribe_error = 0;
  int64_t cupti_version = 0;
  int64_t shifted = 0;
  int64_t counted_percent = 100;
  std::string fail;
  int64_t fail_after = 0;
};

const Settings& settings();

// Whether this call of `function` is to fail.
bool failing(std::string_view function);

// The driver's clock.
int64_t now_ns();
void sleep_until(int64_t time_ns);

// Never destroyed: streams run, and CUDA is called, while the process exits.
template <typename State>
State& instance() {
  // Unlike a static's own guard, ThreadSanitizer sees this from uninstrumented code.
  static std::once_flag once;
  static State* state = nullptr;
  std::call_once(once, [] { state = new State(); });
  return *state;
}

}  // namespace fake

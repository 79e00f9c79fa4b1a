#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>

#include "programs/scenario.hpp"

namespace {

std::map<std::string, void (*)(long)>& scenarios() {
  static std::map<std::string, void (*)(long)> all;
  return all;
}

}  // namespace

Scenario::Scenario(const char* name, void (*body)(long)) { scenarios()[name] = body; }

void check(int result) {
  if (result == 0) return;
  std::printf("CUDA error %d\n", result);
  std::exit(1);
}

void sleep_ms(long milliseconds) { std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds)); }

CUstream new_stream() {
  CUstream stream = nullptr;
  check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  return stream;
}

void fill(char* data, size_t bytes) { fakeAccess(data, bytes, 1); }
void scan(const char* data, size_t bytes) { fakeAccess(data, bytes, 0); }
void idle(int milliseconds) { sleep_ms(milliseconds); }

void add(const char* x, char* y, size_t bytes) {
  if (fakeAccess(x, bytes, 0) && fakeAccess(y, bytes, 1)) y[0] = static_cast<char>(y[0] + x[0]);
}

// Prints what the fake driver really did, as JSON.
SCENARIO(truth) {
  FakeTotals totals{};
  fakeTotals(&totals);
  std::printf("{\"cpu_faults\": %" PRIu64 ", \"gpu_faults\": %" PRIu64 ", \"gpu_entries\": %" PRIu64
              ", \"batches\": %" PRIu64 ", \"host_to_device\": %" PRIu64 ", \"device_to_host\": %" PRIu64
              ", \"device_to_device\": %" PRIu64 ", \"evicted\": %" PRIu64 "}\n",
              totals.cpu_faults, totals.gpu_faults, totals.gpu_entries, totals.batches, totals.host_to_device,
              totals.device_to_host, totals.device_to_device, totals.evicted);
}

int main(int count, char** words) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  for (int index = 1; index < count; ++index) {
    const std::string word = words[index];
    const size_t equals = word.find('=');
    const auto scenario = scenarios().find(word.substr(0, equals));
    if (scenario == scenarios().end()) {
      std::fputs("usage: fake_app SCENARIO[=NUMBER]...\n", stderr);
      for (const auto& [name, body] : scenarios()) std::fprintf(stderr, "  %s\n", name.c_str());
      return 2;
    }
    scenario->second(equals == std::string::npos ? 0 : std::stol(word.substr(equals + 1)));
  }
}

// What every GPU program in this repository needs: error checks, a stopwatch and a choice of scenario.
#pragma once

#include <cuda_runtime.h>

#include <chrono>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

// uvmprof skips artificial frames, so a call made in such a wrapper is reported at the wrapper's caller.
#define TRANSPARENT __attribute__((always_inline, artificial)) inline

constexpr size_t KiB = 1024;
constexpr size_t MiB = 1024 * KiB;
constexpr size_t GiB = 1024 * MiB;
constexpr size_t page_bytes = 4 * KiB;
constexpr size_t ints_per_page = page_bytes / sizeof(int);

inline void check(cudaError_t status, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s:%d: CUDA error %d: %s\n", file, line, status, cudaGetErrorString(status));
  std::exit(1);
}

TRANSPARENT void expect(bool holds, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: wrong result\n", file, line);
  std::exit(1);
}

// Waits for the GPU, and reports a launch that was rejected as well as one that failed.
TRANSPARENT void synchronize(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  check(cudaGetLastError(), file, line);
  check(cudaDeviceSynchronize(), file, line);
}

// A stream that does not wait for the default stream.
TRANSPARENT cudaStream_t new_stream() {
  cudaStream_t stream;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

// CUDA loads a kernel at its first launch, which takes time and can wait for kernels that are running.
template <class... Kernels>
void preload(Kernels*... kernels) {
  cudaFuncAttributes attributes;
  (check(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(kernels))), ...);
}

class Stopwatch {
 public:
  double elapsed_ms() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }
  void print() const { std::printf("inner time: %.3f ms\n", elapsed_ms()); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

template <class Signature>
struct Scenario {
  const char* name;
  Signature* run;
};

// The scenario that the first argument names. Without one, lists them all and exits.
template <class Signature>
Signature* choose(int argc, char** argv, const char* usage, std::initializer_list<Scenario<Signature>> all) {
  for (const auto& scenario : all) {
    if (argc > 1 && std::strcmp(argv[1], scenario.name) == 0) return scenario.run;
  }
  std::fprintf(stderr, "usage: %s %s\nNAME is one of:\n", argv[0], usage);
  for (const auto& scenario : all) std::fprintf(stderr, "  %s\n", scenario.name);
  std::exit(2);
}

// Whether the argument at `position` asks for an example's fixed twin.
inline bool wants_fixed(int argc, char** argv, int position) {
  if (argc <= position) return false;
  if (argc == position + 1 && std::strcmp(argv[position], "fixed") == 0) return true;
  std::fprintf(stderr, "%s: the only further argument is \"fixed\"\n", argv[0]);
  std::exit(2);
}

inline int run_example(int argc, char** argv, std::initializer_list<Scenario<void(bool)>> all) {
  auto* example = choose(argc, argv, "NAME [fixed]", all);
  example(wants_fixed(argc, argv, 2));
  return 0;
}

// fake_app runs the scenarios named on its command line, one after another.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstring>

#include "fake_cuda.hpp"

constexpr size_t kMib = 1 << 20;

struct Scenario {
  Scenario(const char* name, void (*body)(long number));
};

// `number` is N in "name=N", or 0.
#define SCENARIO(name)                                        \
  static void name##_scenario(long number);                   \
  static const Scenario name##_entry(#name, name##_scenario); \
  static void name##_scenario([[maybe_unused]] long number)

// Ends the program, as one that checks its errors would.
void check(int result);

void sleep_ms(long milliseconds);
CUstream new_stream();

inline CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

// Each faults, and then really touches the range.
FAKE_INLINE void host_write(void* start, size_t bytes) {
  fakeAccess(start, bytes, 1);
  *static_cast<volatile char*>(start) = 1;
}

FAKE_INLINE char host_read(const void* start, size_t bytes) {
  fakeAccess(start, bytes, 0);
  return *static_cast<const volatile char*>(start);
}

// Kernels.
void fill(char* data, size_t bytes);
void scan(const char* data, size_t bytes);
void add(const char* x, char* y, size_t bytes);
void idle(int milliseconds);

// What a test program needs beyond CUDA's own API to run on the fake. See README.md.
#pragma once

#include <cuda.h>

#include <array>
#include <cstdint>
#include <functional>
#include <tuple>

// What the fake driver has done so far, whether or not anything recorded it.
struct FakeTotals {
  uint64_t cpu_faults;
  uint64_t gpu_faults;  // distinct pages of each batch
  uint64_t gpu_entries;
  uint64_t batches;
  uint64_t host_to_device;  // bytes, as are the rest
  uint64_t device_to_host;
  uint64_t device_to_device;
  uint64_t evicted;
};

extern "C" {

// Declares an access to a range: the GPU's inside a kernel, else the host's, from the caller's line.
// Returns 0 after a fatal fault.
int fakeAccess(const void* start, size_t bytes, int writes);

// A host access by the instruction at `pc`, such as one inside memcpy.
int fakeHostAccess(const void* start, size_t bytes, int writes, const void* pc);

// Launches the kernel name(start, bytes), which accesses that range. Enough for a ctypes script.
CUresult fakeLaunch(const char* name, CUstream stream, const void* start, size_t bytes, int writes);

// A kernel for cuLaunchKernel, whose body is a host function that runs on the stream's thread.
CUfunction fakeKernel(const char* symbol, const size_t* parameter_bytes, size_t parameters,
                      void (*body)(void** parameters));

// The mangled name of an exported function.
const char* fakeSymbol(const void* function);

// Ends the running kernel with an error that no fault explains, such as 717.
void fakeTrap(CUresult error);

// From now on, the driver fails to service a GPU's fault on this page although it is valid.
void fakeBreakPage(const void* page);

void* fakeManagedVariable(const char* name, size_t bytes);

void fakeTotals(FakeTotals* totals);
}

// Any driver call that the fake lacks, by its CUPTI id. `body` does its work, such as with the next two,
// which have no callbacks of their own.
CUresult fakeCall(uint32_t id, const char* name, const void* parameters,
                  const std::function<CUresult()>& body = {});
void fakeQueue(CUstream stream, bool is_kernel, std::function<void()> body);
CUresult fakeWait();

// Inlined so that the caller's line is the one recorded.
#define FAKE_INLINE __attribute__((always_inline, artificial)) inline

namespace fake {

template <auto kernel>
struct Kernel;

template <typename... Parameters, void (*kernel)(Parameters...)>
struct Kernel<kernel> {
  using Values = std::tuple<Parameters...>;

  static CUfunction handle() {
    static constexpr std::array<size_t, sizeof...(Parameters)> kBytes{sizeof(Parameters)...};
    static CUfunction function =
        fakeKernel(fakeSymbol(reinterpret_cast<const void*>(kernel)), kBytes.data(), kBytes.size(), run);
    return function;
  }

  static void run(void** values) {
    const auto next = [&] { return *values++; };
    std::apply(kernel, Values{*static_cast<Parameters*>(next())...});
  }

  static std::array<void*, sizeof...(Parameters)> addresses(Values& values) {
    return std::apply([](auto&... value) { return std::array<void*, sizeof...(value)>{&value...}; }, values);
  }
};

// kernel<<<1, 256, 0, stream>>>(arguments...), for a host function that the program exports.
template <auto kernel, typename... Arguments>
FAKE_INLINE CUresult launch(CUstream stream, Arguments... arguments) {
  typename Kernel<kernel>::Values values(arguments...);
  auto addresses = Kernel<kernel>::addresses(values);
  return cuLaunchKernel(Kernel<kernel>::handle(), 1, 1, 1, 256, 1, 1, 0, stream, addresses.data(), nullptr);
}

}  // namespace fake

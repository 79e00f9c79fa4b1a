// Calls that the fake does not carry out, and calls from the future, for what the collector makes of them.
#include <cupti.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "programs/scenario.hpp"

#define ANNOUNCE(name, ...)                                              \
  do {                                                                   \
    const name##_params parameters{__VA_ARGS__};                         \
    check(fakeCall(CUPTI_DRIVER_TRACE_CBID_##name, #name, &parameters)); \
  } while (false)

constexpr uint32_t kFutureCall = 5000;
// CUDA 13's, which every build must know.
constexpr uint32_t kContextSynchronizeV2 = 800;
constexpr uint32_t kPrefetchBatch = 784;

static char* on_host() {
  char* data = nullptr;
  check(cudaMallocManaged(&data, 2 * kMib));
  host_write(data, 2 * kMib);
  return data;
}

// A kernel runs, the host learns in the way that `number` names that it has ended, and then reads its result.
SCENARIO(read_after) {
  char* data = on_host();
  CUstream stream = new_stream();
  check(fake::launch<fill>(stream, data, 2 * kMib));
  CUcontext context = nullptr;
  check(cuCtxGetCurrent(&context));
  std::atomic<bool> done = number != 1;
  if (number == 1)
    check(cuLaunchHostFunc(
        stream, [](void* flag) { *static_cast<std::atomic<bool>*>(flag) = true; }, &done));
  if (number == 2) check(fakeCall(kContextSynchronizeV2, "cuCtxSynchronize_v2", &context, fakeWait));
  if (number == 3) check(fakeCall(kFutureCall, "cuWaitSomehow", nullptr, fakeWait));
  if (number == 4) ANNOUNCE(cuEventSynchronize, reinterpret_cast<CUevent>(data));
  if (number == 5) ANNOUNCE(cuStreamWriteValue32_v2, stream, 0x1000, 1, 0);
  while (!done) std::this_thread::yield();
  check(fakeWait());
  sleep_ms(2);
  host_read(data, 2 * kMib);
}

void hold(char* /*data*/) { sleep_ms(200); }

// Work from an unknown call faults while a kernel that was given the same buffer runs.
SCENARIO(future_work) {
  char* data = on_host();
  CUstream stream = new_stream();
  check(fake::launch<hold>(new_stream(), data));
  sleep_ms(20);
  check(fakeCall(kFutureCall, "cuLaunchSomehow", nullptr, [&] {
    fakeQueue(stream, number != 0, [data] { fakeAccess(data, 2 * kMib, 1); });
    return CUDA_SUCCESS;
  }));
  check(cudaDeviceSynchronize());
}

SCENARIO(mappings) {
  constexpr CUdeviceptr kStart = 0x7000'0000'0000;
  for (int mapping = 0; mapping < 4; ++mapping)
    ANNOUNCE(cuMemMap, kStart + mapping * 2 * kMib, 2 * kMib, 0, 1, 0);
  ANNOUNCE(cuMemUnmap, kStart, 6 * kMib);
}

// Another process's memory is opened at an address that this one has freed.
SCENARIO(imported) {
  void* own = nullptr;
  check(cudaMalloc(&own, kMib));
  check(cudaFree(own));
  CUdeviceptr theirs = address_of(own);
  ANNOUNCE(cuIpcOpenMemHandle_v2, &theirs);
  check(fake::launch<hold>(nullptr, static_cast<char*>(own)));
  check(cudaDeviceSynchronize());
}

SCENARIO(refused_prefetches) {
  CUdeviceptr starts[] = {address_of(on_host()), address_of(on_host())};
  size_t sizes[] = {kMib, kMib};
  CUmemLocation gpu{CU_MEM_LOCATION_TYPE_DEVICE};
  size_t first = 0;
  const struct {
    CUdeviceptr* starts;
    size_t* sizes;
    size_t count;
    CUmemLocation* locations;
    size_t* location_starts;
    size_t location_count;
    unsigned long long flags;
    CUstream stream;
  } batch{starts, sizes, 2, &gpu, &first, 1, 0, new_stream()};
  fakeCall(kPrefetchBatch, "cuMemPrefetchBatchAsync", &batch, [] { return CUDA_ERROR_INVALID_VALUE; });
}

// The stream belongs to GPU 1, while GPU 0 is current.
SCENARIO(foreign_stream) {
  char* data = on_host();
  check(cudaSetDevice(1));
  CUstream stream = new_stream();
  check(cudaSetDevice(0));
  check(fake::launch<fill>(stream, data, 2 * kMib));
  check(cuStreamSynchronize(stream));
}

SCENARIO(refused_instantiation) {
  CUgraphExec executable = nullptr;
  const cuGraphInstantiateWithFlags_params nothing{&executable};
  fakeCall(CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags, "cuGraphInstantiateWithFlags", &nothing,
           [] { return CUDA_ERROR_INVALID_VALUE; });
}

// The kernel faults for each call, and the driver knows only the instruction in the C library.
SCENARIO(system_calls) {
  constexpr ssize_t kBytes = 2 * kMib;
  char* data = nullptr;
  check(cudaMallocManaged(&data, 4 * kBytes));
  const int file = open("/dev/zero", O_RDWR);
  const auto fault = [&](ssize_t result) {
    check(result == kBytes ? 0 : 1);
    fakeHostAccess(data, kBytes, 1, dlsym(RTLD_DEFAULT, "syscall"));
    data += kBytes;
  };
  fault(read(file, data, kBytes));
  fault(pread(file, data, kBytes, 0));
  fault(write(file, data, kBytes));
  const iovec halves[] = {{data, kMib}, {data + kMib, kMib}};
  fault(readv(file, halves, 2));
  close(file);
}

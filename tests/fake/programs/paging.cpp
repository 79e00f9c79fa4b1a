// Correct programs.
#include <cstdio>
#include <thread>
#include <vector>

#include "programs/scenario.hpp"

using fake::launch;

constexpr CUmemLocation kGpu{CU_MEM_LOCATION_TYPE_DEVICE, 0};
constexpr CUmemLocation kHost{CU_MEM_LOCATION_TYPE_HOST, 0};

// Two arrays go up by fault and one comes back.
SCENARIO(upload) {
  const size_t bytes = (number > 0 ? number : 4) * kMib;
  char* x = nullptr;
  char* y = nullptr;
  check(cudaMallocManaged(&x, bytes));
  check(cudaMallocManaged(&y, bytes));
  host_write(x, bytes);
  host_write(y, bytes);
  for (int round = 0; round < 3; ++round) check(launch<add>(nullptr, x, y, bytes));
  check(cudaDeviceSynchronize());
  std::printf("sum %d\n", host_read(y, bytes));
  check(cudaFree(x));
  check(cudaFree(y));
}

SCENARIO(prefetched) {
  char* data = nullptr;
  check(cudaMallocManaged(&data, 4 * kMib));
  check(cuMemPrefetchAsync_v2(address_of(data), 4 * kMib, kHost, 0, nullptr));
  check(cudaDeviceSynchronize());
  host_write(data, 4 * kMib);
  check(cuMemPrefetchAsync_v2(address_of(data), 4 * kMib, kGpu, 0, nullptr));
  check(launch<fill>(nullptr, data, 4 * kMib));
  check(cudaDeviceSynchronize());
}

// Prints each round once its faults have happened.
SCENARIO(ping_pong) {
  char* vector = nullptr;
  check(cudaMallocManaged(&vector, 2 * kMib));
  for (long round = 1; round <= (number > 0 ? number : 8); ++round) {
    host_write(vector, 2 * kMib);
    check(launch<fill>(nullptr, vector, 2 * kMib));
    check(cudaDeviceSynchronize());
    std::printf("round %ld\n", round);
  }
  check(cudaFree(vector));
}

// With a number, the table is advised to be read mostly.
SCENARIO(lookup) {
  char* table = nullptr;
  check(cudaMallocManaged(&table, 2 * kMib));
  host_write(table, 2 * kMib);
  if (number > 0) check(cuMemAdvise_v2(address_of(table), 2 * kMib, CU_MEM_ADVISE_SET_READ_MOSTLY, kGpu));
  for (int round = 0; round < 8; ++round) {
    check(launch<scan>(nullptr, table, 2 * kMib));
    check(cudaDeviceSynchronize());
    host_read(table, 2 * kMib);
  }
}

SCENARIO(two_streams) {
  char* left = nullptr;
  char* right = nullptr;
  check(cudaMallocManaged(&left, 32 * kMib));
  check(cudaMallocManaged(&right, 32 * kMib));
  host_write(left, 32 * kMib);
  host_write(right, 32 * kMib);
  const CUstream streams[] = {new_stream(), new_stream()};
  check(launch<fill>(streams[0], left, 32 * kMib));
  check(launch<scan>(streams[1], right, 32 * kMib));
  check(cudaDeviceSynchronize());
}

SCENARIO(threads) {
  const auto work = [] {
    CUstream stream = new_stream();
    for (int round = 0; round < 10; ++round) {
      char* own = nullptr;
      check(cudaMallocManaged(&own, 2 * kMib));
      host_write(own, 2 * kMib);
      check(launch<fill>(stream, own, 2 * kMib));
      check(cuStreamSynchronize(stream));
      check(cudaFree(own));
    }
  };
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) thread = std::jthread(work);
}

SCENARIO(graph) {
  char* first = nullptr;
  char* second = nullptr;
  check(cudaMallocManaged(&first, 2 * kMib));
  check(cudaMallocManaged(&second, 2 * kMib));
  CUstream stream = new_stream();
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  check(launch<fill>(stream, first, 2 * kMib));
  check(launch<scan>(stream, second, 2 * kMib));
  check(cuStreamEndCapture(stream, &graph));
  check(cuGraphInstantiateWithFlags(&executable, graph, 0));
  for (int round = 0; round < 3; ++round) {
    host_write(first, 2 * kMib);
    host_write(second, 2 * kMib);
    check(cuGraphLaunch(executable, stream));
    check(cuStreamSynchronize(stream));
  }
}

SCENARIO(shared_page) {
  char* for_host = nullptr;
  char* for_gpu = nullptr;
  check(cudaMallocManaged(&for_host, 100));
  check(cudaMallocManaged(&for_gpu, 100));
  for (int round = 0; round < 20; ++round) {
    host_write(for_host, 100);
    check(launch<fill>(nullptr, for_gpu, 100));
    check(cudaDeviceSynchronize());
  }
}

SCENARIO(copies) {
  char* cleared = nullptr;
  char* copied = nullptr;
  char* on_device = nullptr;
  check(cudaMallocManaged(&cleared, 2 * kMib));
  check(cudaMallocManaged(&copied, 2 * kMib));
  check(cudaMalloc(&on_device, 2 * kMib));
  host_write(copied, 2 * kMib);
  check(cuMemsetD8Async(address_of(cleared), 0, 2 * kMib, nullptr));
  check(cudaMemcpy(on_device, copied, 2 * kMib, cudaMemcpyDefault));
}

SCENARIO(variable) {
  char* counter = static_cast<char*>(fakeManagedVariable("counter", 8));
  host_write(counter, 8);
  check(launch<fill>(nullptr, counter, 8));
  check(cudaDeviceSynchronize());
}

// One array visits each of `number` GPUs in turn.
SCENARIO(relay) {
  char* baton = nullptr;
  check(cudaMallocManaged(&baton, 2 * kMib));
  host_write(baton, 2 * kMib);
  for (int device = 0; device < number; ++device) {
    check(cudaSetDevice(device));
    check(launch<fill>(nullptr, baton, 2 * kMib));
    check(cudaDeviceSynchronize());
  }
}

// Legal under HMM only.
SCENARIO(host_memory) {
  std::vector<char> ordinary(kMib);
  check(launch<fill>(nullptr, ordinary.data(), kMib));
  check(cudaDeviceSynchronize());
  host_read(ordinary.data(), kMib);
}

// Sweeps `number` MiB four times.
SCENARIO(model) {
  char* weights = nullptr;
  check(cudaMallocManaged(&weights, number * kMib));
  host_write(weights, number * kMib);
  for (int token = 0; token < 4; ++token) check(launch<scan>(nullptr, weights, number * kMib));
  check(cudaDeviceSynchronize());
}

SCENARIO(launches) {
  char* on_device = nullptr;
  check(cudaMalloc(&on_device, 256));
  for (long index = 0; index < number; ++index) check(launch<fill>(nullptr, on_device, 256));
  check(cudaDeviceSynchronize());
}

// A kernel that runs on while later scenarios do, and holds CUPTI's buffer back.
SCENARIO(long_kernel) { check(launch<idle>(new_stream(), static_cast<int>(number))); }

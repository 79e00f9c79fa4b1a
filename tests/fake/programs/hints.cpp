// Programs in which a hint has to hold back.
#include "programs/scenario.hpp"

using fake::launch;

// The second launch runs, and faults, while the first is being captured.
SCENARIO(launch_during_capture) {
  char* data = nullptr;
  check(cudaMallocManaged(&data, 2 * kMib));
  CUstream captured = new_stream();
  CUstream live = new_stream();
  CUgraph graph = nullptr;
  check(cuStreamBeginCapture(captured, CU_STREAM_CAPTURE_MODE_RELAXED));
  for (CUstream stream : {captured, live}) check(launch<fill>(stream, data, 2 * kMib));
  check(cuStreamEndCapture(captured, &graph));
  check(cudaDeviceSynchronize());
}

// The host allocates and fills a buffer while a kernel runs for `number` milliseconds.
SCENARIO(fill_beside_kernel) {
  check(launch<idle>(nullptr, static_cast<int>(number)));
  char* data = nullptr;
  check(cudaMallocManaged(&data, 2 * kMib));
  host_write(data, 2 * kMib);
  check(cudaDeviceSynchronize());
}

// The ways in which the host can learn that a kernel has finished.
#include <atomic>
#include <thread>

#include "tour.cuh"

// Launches a kernel, lets `wait` see it end, and then reads the result.
template <int Tag, class Wait>
static void read_after(Wait wait) {
  int* buffer = host_buffer();
  cudaStream_t stream = new_stream();
  touch<Tag><<<blocks, threads, 0, stream>>>(buffer, buffer_ints, 0);
  wait(stream);
  expect_all(buffer, buffer_ints, 1);
  truth_kernel(touch_name<Tag>(), buffer, buffer_bytes);
}

static void await(const std::atomic<bool>& done) {
  for (const Stopwatch watch; !done; std::this_thread::yield()) expect(watch.elapsed_ms() < 5000);
}

void direct_waits() {
  cudaEvent_t event;
  check(cudaEventCreate(&event));
  read_after<100>([](cudaStream_t) { check(cudaDeviceSynchronize()); });
  read_after<101>([](cudaStream_t stream) { check(cudaStreamSynchronize(stream)); });
  read_after<102>([&](cudaStream_t stream) {
    check(cudaEventRecord(event, stream));
    check(cudaEventSynchronize(event));
  });
  read_after<103>([](cudaStream_t) { check(cudaDeviceSynchronize()); });
  truth_value("waits", 4);
}

void indirect_waits() {
  read_after<110>([](cudaStream_t stream) {
    std::atomic<bool> done = false;
    check(cudaLaunchHostFunc(
        stream, [](void* flag) { *static_cast<std::atomic<bool>*>(flag) = true; }, &done));
    await(done);
  });
  read_after<111>([](cudaStream_t stream) {
    std::atomic<bool> done = false;
    check(cudaStreamAddCallback(
        stream, [](cudaStream_t, cudaError_t, void* flag) { *static_cast<std::atomic<bool>*>(flag) = true; },
        &done, 0));
    await(done);
  });
  cudaEvent_t event;
  check(cudaEventCreate(&event));
  cudaGraph_t graph;
  cudaGraphNode_t node;
  cudaGraphExec_t records_event;
  check(cudaGraphCreate(&graph, 0));
  check(cudaGraphAddEventRecordNode(&node, graph, nullptr, 0, event));
  check(cudaGraphInstantiate(&records_event, graph));
  read_after<112>([&](cudaStream_t stream) {
    check(cudaGraphLaunch(records_event, stream));
    check(cudaEventSynchronize(event));
  });
}

// CUDA graphs: all nodes of a launch share one correlation id, and their arguments can change afterwards.
#include "tour.cuh"

namespace {

// Parallel nodes wait for different times, so that one faults while the other runs.
constexpr unsigned short_wait_us = 500;
constexpr unsigned long_wait_us = 5'000;

class KernelNode {
 public:
  KernelNode(void (*kernel)(int*, size_t, unsigned), int* data, unsigned wait_us)
      : data_(data),
        wait_us_(wait_us),
        description_{reinterpret_cast<void*>(kernel), blocks, threads, 0, parameters_, nullptr} {}
  KernelNode(const KernelNode&) = delete;

  const cudaKernelNodeParams* description() const { return &description_; }

  cudaGraphNode_t add_to(cudaGraph_t graph, cudaGraphNode_t after = nullptr) const {
    cudaGraphNode_t node;
    check(cudaGraphAddKernelNode(&node, graph, after ? &after : nullptr, after ? 1 : 0, &description_));
    return node;
  }

 private:
  int* data_;
  size_t n_ = buffer_ints;
  unsigned wait_us_;
  void* parameters_[3] = {&data_, &n_, &wait_us_};
  cudaKernelNodeParams description_;
};

cudaGraph_t new_graph() {
  cudaGraph_t graph;
  check(cudaGraphCreate(&graph, 0));
  return graph;
}

cudaGraphExec_t instantiate(cudaGraph_t graph) {
  cudaGraphExec_t executable;
  check(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  return executable;
}

void run(cudaGraphExec_t executable) {
  static const cudaStream_t stream = new_stream();
  check(cudaGraphLaunch(executable, stream));
  check(cudaStreamSynchronize(stream));
}

template <class Work>
cudaGraph_t capture(Work work) {
  const cudaStream_t stream = new_stream();
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  work(stream);
  cudaGraph_t graph;
  check(cudaStreamEndCapture(stream, &graph));
  return graph;
}

template <int First, int Second>
cudaGraph_t capture_pair(int* first, int* second) {
  preload(touch<First>, touch<Second>);
  const cudaStream_t branch = new_stream();
  cudaEvent_t forked, joined;
  check(cudaEventCreateWithFlags(&forked, cudaEventDisableTiming));
  check(cudaEventCreateWithFlags(&joined, cudaEventDisableTiming));
  return capture([&](cudaStream_t trunk) {
    check(cudaEventRecord(forked, trunk));
    check(cudaStreamWaitEvent(branch, forked));
    touch<First><<<blocks, threads, 0, trunk>>>(first, buffer_ints, short_wait_us);
    touch<Second><<<blocks, threads, 0, branch>>>(second, buffer_ints, short_wait_us);
    check(cudaEventRecord(joined, branch));
    check(cudaStreamWaitEvent(trunk, joined));
  });
}

// The second launch swaps the buffers, so the first launch's arguments would blame the wrong node.
template <int First, int Second>
struct SwappedBuffers {
  int* a = host_buffer(2 * buffer_bytes);
  int* b = host_buffer(2 * buffer_bytes);
  int* rest_of_a = a + buffer_ints;
  int* rest_of_b = b + buffer_ints;

  void finish() const {
    truth_kernel(touch_name<First>(), a, buffer_bytes, 0);
    truth_kernel(touch_name<Second>(), b, buffer_bytes, 0);
    truth_kernel(touch_name<First>(), rest_of_b, buffer_bytes, 1);
    truth_kernel(touch_name<Second>(), rest_of_a, buffer_bytes, 1);
    expect_all(a, 2 * buffer_ints, 1);
    expect_all(b, 2 * buffer_ints, 1);
  }
};

}  // namespace

void graph_capture() {
  int* a = host_buffer();
  int* b = host_buffer();
  const cudaGraph_t graph = capture_pair<200, 201>(a, b);
  const cudaGraphExec_t executable = instantiate(graph);
  check(cudaGraphDestroy(graph));
  run(executable);
  truth_kernel(touch_name<200>(), a, buffer_bytes);
  truth_kernel(touch_name<201>(), b, buffer_bytes);
  expect_all(a, buffer_ints, 1);
  expect_all(b, buffer_ints, 1);
}

// Two kernels, one of them in a child graph; after them a memset, and then a copy.
void graph_nodes() {
  int* a = host_buffer();
  int* b = host_buffer();
  int* filled = host_buffer();
  int* copied = host_buffer();
  int* on_device;
  check(cudaMalloc(&on_device, buffer_bytes));

  const cudaGraph_t child = new_graph();
  KernelNode(touch<211>, b, short_wait_us).add_to(child);
  const cudaGraph_t graph = new_graph();
  cudaGraphNode_t kernels[2] = {KernelNode(touch<210>, a, long_wait_us).add_to(graph)};
  check(cudaGraphAddChildGraphNode(&kernels[1], graph, nullptr, 0, child));
  const cudaMemsetParams fill{filled, buffer_bytes, 7, sizeof(int), buffer_ints, 1};
  cudaGraphNode_t fill_node, copy_node;
  check(cudaGraphAddMemsetNode(&fill_node, graph, kernels, 2, &fill));
  check(cudaGraphAddMemcpyNode1D(&copy_node, graph, &fill_node, 1, on_device, copied, buffer_bytes,
                                 cudaMemcpyDefault));
  run(instantiate(graph));

  truth_kernel(touch_name<210>(), a, buffer_bytes);
  truth_kernel(touch_name<211>(), b, buffer_bytes);
  truth_operation("memset", filled, buffer_bytes);
  truth_operation("memcpy", copied, buffer_bytes);
  expect_all(a, buffer_ints, 1);
  expect_all(b, buffer_ints, 1);
  expect_all(filled, buffer_ints, 7);
}

void graph_set_params() {
  const SwappedBuffers<220, 221> buffers;
  const cudaGraph_t graph = new_graph();
  const cudaGraphNode_t first = KernelNode(touch<220>, buffers.a, short_wait_us).add_to(graph);
  const cudaGraphNode_t second = KernelNode(touch<221>, buffers.b, long_wait_us).add_to(graph);
  const cudaGraphExec_t executable = instantiate(graph);
  run(executable);
  const KernelNode new_first(touch<220>, buffers.rest_of_b, short_wait_us);
  const KernelNode new_second(touch<221>, buffers.rest_of_a, long_wait_us);
  check(cudaGraphExecKernelNodeSetParams(executable, first, new_first.description()));
  check(cudaGraphExecKernelNodeSetParams(executable, second, new_second.description()));
  run(executable);
  buffers.finish();
}

void graph_update() {
  const SwappedBuffers<230, 231> buffers;
  const cudaGraphExec_t executable = instantiate(capture_pair<230, 231>(buffers.a, buffers.b));
  run(executable);
  cudaGraphExecUpdateResultInfo result;
  check(
      cudaGraphExecUpdate(executable, capture_pair<230, 231>(buffers.rest_of_b, buffers.rest_of_a), &result));
  run(executable);
  buffers.finish();
}

// One launch that runs for 300 ms, so that its faults are known long before its kernel records.
void graph_long() {
  const int nodes = 30;
  int* data = host_buffer(nodes * buffer_bytes);
  preload(touch<240>);
  run(instantiate(capture([&](cudaStream_t stream) {
    for (int node = 0; node < nodes; ++node) {
      touch<240><<<blocks, threads, 0, stream>>>(data + node * buffer_ints, buffer_ints, 10'000);
      truth_kernel(touch_name<240>(), data + node * buffer_ints, buffer_bytes, node);
    }
  })));
  expect_all(data, nodes * buffer_ints, 1);
}

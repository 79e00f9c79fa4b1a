// Stands in for libc10 and libtorch_cpu.
#include "torch_core.hpp"

#include <pthread.h>

#include <stdexcept>
#include <thread>

int64_t reported_bytes = 0;

void c10::reportMemoryUsageToProfiler(void* /*block*/, int64_t bytes, size_t /*allocated*/,
                                      size_t /*reserved*/, Device device) {
  if (device.type == 1 && device.index == 2) reported_bytes += bytes;
}

std::vector<at::Tensor> torch::autograd::Engine::execute(const std::vector<Edge>& roots,
                                                         const std::vector<at::Tensor>& inputs,
                                                         bool keeps_graph, bool creates_graph,
                                                         bool accumulates, const std::vector<Edge>& outputs) {
  if (!keeps_graph || creates_graph || !accumulates || !outputs.empty())
    throw std::invalid_argument("options");
  std::thread([&] {
    pthread_setname_np(pthread_self(), thread_name);
    for (const Edge& edge : roots) edge.work();
  }).join();
  return inputs;
}

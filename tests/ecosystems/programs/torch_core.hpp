// Two functions with the same mangled names as PyTorch's.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

extern "C" int64_t reported_bytes;

namespace c10 {
struct Device {
  int8_t type;
  int8_t index;
};
void reportMemoryUsageToProfiler(void* block, int64_t bytes, size_t allocated, size_t reserved,
                                 Device device);
}  // namespace c10

namespace at {
struct Tensor {
  int value;
};
}  // namespace at

namespace torch::autograd {
struct Edge {
  std::function<void()> work;
};
struct Engine {
  const char* thread_name;
  std::vector<at::Tensor> execute(const std::vector<Edge>& roots, const std::vector<at::Tensor>& inputs,
                                  bool keeps_graph, bool creates_graph, bool accumulates,
                                  const std::vector<Edge>& outputs);
};
}  // namespace torch::autograd

// Two universal vectors that the host fills and Thrust adds. The profile shows these lines, not Thrust's.
#include <thrust/execution_policy.h>
#include <thrust/transform.h>
#include <thrust/universal_vector.h>

#include "managed.hpp"

struct Add {
  __host__ __device__ float operator()(float a, float b) const { return a + b; }
};

int main() {
  const size_t n = 4 * MiB;
  managed_budget.reserve(2 * n * sizeof(float));  // Thrust makes the calls itself
  thrust::universal_vector<float> x(n);
  thrust::universal_vector<float> y(n);
  for (size_t i = 0; i < n; ++i) x[i] = 1;
  for (size_t i = 0; i < n; ++i) y[i] = 2;
  thrust::transform(thrust::device, x.begin(), x.end(), y.begin(), y.begin(), Add());
  synchronize();
  expect(y[n - 1] == 3);
}

// Two Views in SharedSpace, one of which the host rewrites before every step. The profile uses their labels.
#include <Kokkos_Core.hpp>

#include "managed.hpp"

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const size_t n = 2 * MiB;
  managed_budget.reserve(2 * n * sizeof(double));  // Kokkos makes the calls itself
  const Kokkos::View<double*, Kokkos::SharedSpace> t("temperature", n);
  const Kokkos::View<double*, Kokkos::SharedSpace> q("heat source", n);
  for (size_t i = 0; i < n; ++i) t(i) = 20;
  for (int step = 0; step < 3; ++step) {
    Kokkos::Profiling::pushRegion("step");
    for (size_t i = 0; i < n; ++i) q(i) = step;
    Kokkos::parallel_for(
        "heat", n, KOKKOS_LAMBDA(size_t i) { t(i) += q(i); });
    Kokkos::fence();
    Kokkos::Profiling::popRegion();
  }
  expect(t(n - 1) == 23);
}

#include <Kokkos_Core.hpp>

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const Kokkos::View<double*> t("temperature", 1000);
  Kokkos::Profiling::pushRegion("step");
  Kokkos::parallel_for(
      "heat", 1000, KOKKOS_LAMBDA(int i) { t(i) = i; });
  Kokkos::Profiling::popRegion();
}

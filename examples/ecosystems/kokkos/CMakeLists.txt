# A project of its own, because Kokkos chooses the compiler. It needs Kokkos 4 with CUDA.
cmake_minimum_required(VERSION 3.22)
project(kokkos_views LANGUAGES CXX)

find_package(Kokkos 4 REQUIRED)
add_executable(kokkos_views kokkos_views.cpp)
target_include_directories(kokkos_views PRIVATE ../..)
target_compile_options(kokkos_views PRIVATE -g)
target_link_libraries(kokkos_views PRIVATE Kokkos::kokkos)

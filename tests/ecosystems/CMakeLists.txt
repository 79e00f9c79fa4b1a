foreach(name named_in_c call_paths)
  add_executable(${name} programs/${name}.c)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(${name} PRIVATE -g -std=c99 -Wall -Wextra -Wpedantic -Werror)
  target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS})
endforeach()
target_compile_options(call_paths PRIVATE -O0)

if(NOT UVMPROF_HAVE_CUDA)
  return()
endif()

add_executable(nvtx_ranges programs/nvtx_ranges.cpp)
target_link_libraries(nvtx_ranges PRIVATE cuda_headers Threads::Threads ${CMAKE_DL_LIBS})

# Debian 12 ships Kokkos as part of Trilinos.
find_path(KOKKOS_INCLUDE_DIR Kokkos_Core.hpp PATH_SUFFIXES trilinos)
find_library(KOKKOS_LIBRARY NAMES kokkoscore trilinos_kokkoscore)
if(KOKKOS_INCLUDE_DIR AND KOKKOS_LIBRARY)
  add_executable(kokkos_labels programs/kokkos_labels.cpp)
  target_include_directories(kokkos_labels SYSTEM PRIVATE ${KOKKOS_INCLUDE_DIR})
  target_compile_options(kokkos_labels PRIVATE -g -O0)
  target_link_libraries(kokkos_labels PRIVATE ${KOKKOS_LIBRARY} ${CMAKE_DL_LIBS})
endif()

add_test(NAME ecosystems COMMAND Python3::Interpreter -B -m unittest discover -s ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(ecosystems PROPERTIES ENVIRONMENT UVMPROF_TREE=${PROJECT_BINARY_DIR})

if(NOT UVMPROF_HAVE_CUDA)
  return()
endif()

# Objects rather than an archive, since nothing refers to the entry points for NVTX, Kokkos and Python.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(uvmprof_collector_core OBJECT ${sources})
uvmprof_unity(uvmprof_collector_core)
target_link_libraries(uvmprof_collector_core PUBLIC uvmprof_uvm cuda_headers Threads::Threads ${CMAKE_DL_LIBS})

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/cpu/CMakeLists.txt)
  add_subdirectory(cpu)
endif()

if(UVMPROF_HAVE_CUDA)
  uvmprof_gpu_program(workloads bench workloads.cu)
  uvmprof_gpu_program(accuracy bench accuracy/accuracy.cu)

  add_library(floor_collector MODULE floor_collector.cpp)
  target_link_libraries(floor_collector PRIVATE uvmprof_uvm cuda_headers ${CUPTI_LIBRARY} Threads::Threads)
  target_link_options(floor_collector PRIVATE LINKER:-z,nodelete LINKER:--no-undefined)
endif()

add_test(NAME bench_scripts COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_scripts.py)

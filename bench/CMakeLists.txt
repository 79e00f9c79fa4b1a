if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/cpu/CMakeLists.txt)
  add_subdirectory(cpu)
endif()

if(UVMPROF_HAVE_CUDA)
  uvmprof_gpu_program(workloads bench workloads.cu)
  uvmprof_gpu_program(accuracy bench accuracy/accuracy.cu)
endif()

add_test(NAME bench_scripts COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_scripts.py)

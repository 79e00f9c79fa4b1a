include(${PROJECT_SOURCE_DIR}/cmake/FakeGpu.cmake)
fake_gpu_tests(collector)

# It links all of src/collector and no CUDA library, so a call of CUPTI there fails the build.
if(UVMPROF_HAVE_CUDA)
  uvmprof_test(hooks uvmprof_collector_core uvmprof_run)
endif()

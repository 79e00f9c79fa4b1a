uvmprof_test(plan test_support)

if(UVMPROF_HAVE_CUDA)
  include(${PROJECT_SOURCE_DIR}/cmake/FakeGpu.cmake)
  fake_gpu_tests(try)
endif()

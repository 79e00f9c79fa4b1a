include(${PROJECT_SOURCE_DIR}/cmake/FakeGpu.cmake)
fake_gpu_tests(install)
set_property(TEST install.packages APPEND PROPERTY ENVIRONMENT CMAKE=${CMAKE_COMMAND})

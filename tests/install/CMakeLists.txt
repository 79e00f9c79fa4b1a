include(${PROJECT_SOURCE_DIR}/cmake/FakeGpu.cmake)
fake_gpu_tests(install completion packages)
set_property(TEST install.packages APPEND PROPERTY ENVIRONMENT CMAKE=${CMAKE_COMMAND})

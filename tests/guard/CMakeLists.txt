# The name makes uvmprof pass over its frames as it does libcuda's. -O2 is needed for dlsym's tail call.
add_library(cuda_guard MODULE guard.cpp)
target_compile_options(cuda_guard PRIVATE -O2 -g0 -fno-sanitize=all)
target_link_libraries(cuda_guard PRIVATE uvmprof_options Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(cuda_guard PRIVATE -static-libstdc++ -static-libgcc -fno-sanitize=all
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-Bsymbolic)
set_target_properties(cuda_guard PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

add_library(guard_mock_driver SHARED mock_driver.cpp)
target_compile_options(guard_mock_driver PRIVATE -fno-sanitize=all)
target_link_libraries(guard_mock_driver PRIVATE uvmprof_options ${CMAKE_DL_LIBS})
target_link_options(guard_mock_driver PRIVATE -fno-sanitize=all LINKER:-Bsymbolic)
set_target_properties(guard_mock_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

add_test(NAME guard COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_guard.py)
set_tests_properties(guard PROPERTIES ENVIRONMENT
                     "GUARD_LIBRARY=$<TARGET_FILE:cuda_guard>;MOCK_FOLDER=${CMAKE_CURRENT_BINARY_DIR}")

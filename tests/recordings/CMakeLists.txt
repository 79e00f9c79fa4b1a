# The GPU tests, on recordings in place of a GPU.
foreach(suite api_tour crashes findings)
  add_test(NAME recorded_${suite} COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/tests/gpu/run.py test_${suite})
  set_tests_properties(recorded_${suite} PROPERTIES
    ENVIRONMENT "UVMPROF_TREE=${PROJECT_BINARY_DIR};UVMPROF_REPLAY=${CMAKE_CURRENT_SOURCE_DIR}/${suite}")
endforeach()

uvmprof_test(ring uvmprof_uvm)

add_test(NAME recordings COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_recordings.py)
set_tests_properties(recordings PROPERTIES ENVIRONMENT UVMPROF_TREE=${PROJECT_BINARY_DIR})

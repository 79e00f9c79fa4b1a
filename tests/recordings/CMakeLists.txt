add_test(NAME recorded_api_tour COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/tests/gpu/run.py test_api_tour)
set_tests_properties(recorded_api_tour PROPERTIES
  ENVIRONMENT "UVMPROF_TREE=${PROJECT_BINARY_DIR};UVMPROF_REPLAY=${CMAKE_CURRENT_SOURCE_DIR}/api_tour")

add_test(NAME recordings COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_recordings.py)
set_tests_properties(recordings PROPERTIES ENVIRONMENT UVMPROF_TREE=${PROJECT_BINARY_DIR})

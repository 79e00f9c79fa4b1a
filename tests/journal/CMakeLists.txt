uvmprof_test(journal uvmprof_run)

# These only read, so they need neither CUDA nor the fake.
add_test(NAME journal.format COMMAND Python3::Interpreter -B -m unittest test_format
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(journal.format PROPERTIES ENVIRONMENT
                     "UVMPROF_TREE=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/fake")

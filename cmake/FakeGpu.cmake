include_guard()

# fake_gpu_tests(NAME [FILE...]): a test NAME.FILE for each test_FILE.py in this folder. See tests/fake/fake_gpu.py.
# A build without CUDA has no fake, and runs only those that are listed.
function(fake_gpu_tests name)
  file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
  foreach(script IN LISTS scripts)
    string(REGEX REPLACE ".*/test_(.*)[.]py" "\\1" topic ${script})
    add_test(NAME ${name}.${topic} COMMAND Python3::Interpreter -B -m unittest test_${topic}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${name}.${topic} PROPERTIES LABELS fake ENVIRONMENT
                         "UVMPROF_TREE=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/fake")
    if(NOT UVMPROF_HAVE_CUDA AND NOT topic IN_LIST ARGN)
      set_tests_properties(${name}.${topic} PROPERTIES DISABLED ON)
    endif()
  endforeach()
endfunction()

uvmprof_test(report uvmprof_report uvmprof_analysis)

add_executable(make_linked_profile make_linked_profile.cpp)
target_compile_definitions(make_linked_profile PRIVATE UVMPROF_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(make_linked_profile PRIVATE uvmprof_report uvmprof_analysis)

foreach(name commands perfetto page)
  add_test(NAME report_${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(report_${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
                       "UVMPROF=$<TARGET_FILE:uvmprof>;MAKE_PROFILE=$<TARGET_FILE:make_linked_profile>")
endforeach()

add_library(fuzz_main OBJECT main.cpp)
target_include_directories(fuzz_main PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(fuzz_main PUBLIC UVMPROF_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(fuzz_main PUBLIC uvmprof_options)
if(UVMPROF_LIBFUZZER)
  target_compile_definitions(fuzz_main PRIVATE UVMPROF_LIBFUZZER)
  target_link_options(fuzz_main PUBLIC -fsanitize=fuzzer)
endif()

# fuzz_target(NAME RUNS DEPENDENCY...): the program fuzz_NAME, and a test of that many seeded runs.
function(fuzz_target name runs)
  add_executable(fuzz_${name} ${name}.cpp)
  target_compile_options(fuzz_${name} PRIVATE -O0)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_main ${ARGN})
  add_test(NAME fuzz.${name} COMMAND fuzz_${name} -runs=${runs})
endfunction()

fuzz_target(journal 100 uvmprof_run uvmprof_report uvmprof_analysis)

uvmprof_test(symbols uvmprof_symbols)
target_compile_definitions(symbols_test PRIVATE PROGRAMS="${CMAKE_CURRENT_BINARY_DIR}")

# Each program is built with exactly these flags, whatever the project's own are. The source is named by a
# relative path, as in a hand-written Makefile.
function(symbols_program name source)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/programs)
  set(path ../programs/${source})
  if("-gsplit-dwarf" IN_LIST ARGN) # Clang writes the .dwo file where it runs
    set(path ${folder}/${source})
    set(folder ${CMAKE_CURRENT_BINARY_DIR})
  endif()
  add_custom_command(OUTPUT ${output} COMMAND ${ARGN} -std=c++17 ${path} -o ${output} -ldl
    WORKING_DIRECTORY ${folder} DEPENDS programs/${source} programs/print_stack.hpp)
  target_sources(symbols_test PRIVATE ${output})
endfunction()

symbols_program(host_dwarf5 host.cpp ${CMAKE_CXX_COMPILER} -O2 -gdwarf-5 -fPIE -pie -Wl,--build-id)
symbols_program(host_dwarf4 host.cpp ${CMAKE_CXX_COMPILER} -O0 -gdwarf-4 -no-pie -Wl,--build-id=none)
symbols_program(host_split host.cpp ${CMAKE_CXX_COMPILER} -O1 -g -gsplit-dwarf)
symbols_program(owners_plain owners.cpp ${CMAKE_CXX_COMPILER} -O0 -g)
symbols_program(owners_optimised owners.cpp ${CMAKE_CXX_COMPILER} -O2 -g -fno-optimize-sibling-calls)
find_program(CLANG_CXX clang++)
if(CLANG_CXX)
  symbols_program(host_clang host.cpp ${CLANG_CXX} -O2 -g)
endif()
if(UVMPROF_HAVE_CUDA)
  set(nvcc ${CMAKE_CUDA_COMPILER} -Xlinker --wrap=dlopen,--wrap=cudaLaunchKernel,--wrap=__cudaLaunchKernel)
  symbols_program(launches_plain launches.cu ${nvcc} -g)
  symbols_program(launches_optimised launches.cu ${nvcc} -g -O2)
  symbols_program(launches_wrapped launches.cu ${nvcc} -g --extended-lambda)
endif()

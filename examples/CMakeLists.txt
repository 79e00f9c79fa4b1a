if(NOT UVMPROF_HAVE_CUDA)
  return()
endif()

find_library(CUDART_LIBRARY cudart HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} REQUIRED)

# uvmprof_gpu_program(NAME FOLDER SOURCE...): the CUDA program FOLDER/NAME in the build tree.
function(uvmprof_gpu_program name folder)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/examples)
  target_link_libraries(${name} PRIVATE Threads::Threads)
  get_filename_component(cudart_folder ${CUDART_LIBRARY} DIRECTORY)
  set_target_properties(${name} PROPERTIES CUDA_RUNTIME_LIBRARY Shared BUILD_RPATH ${cudart_folder}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  # The same flags in every build type: tests and timings depend on the code and its line tables.
  string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
  set(CMAKE_CUDA_FLAGS_${build_type} "" PARENT_SCOPE)
  target_compile_options(${name} PRIVATE -g -O2 -lineinfo -Xcompiler=-Wall)
endfunction()

file(GLOB examples CONFIGURE_DEPENDS *.cu)
foreach(source IN LISTS examples)
  get_filename_component(name ${source} NAME_WE)
  uvmprof_gpu_program(${name} examples ${source})
endforeach()

# Linked as nvcc links by default.
set_target_properties(upload_by_fault self_test PROPERTIES CUDA_RUNTIME_LIBRARY Static)

set_target_properties(self_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${UVMPROF_PRIVATE_DIR})
install(TARGETS self_test DESTINATION ${UVMPROF_PRIVATE_DIR})

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/ecosystems/CMakeLists.txt)
  add_subdirectory(ecosystems)
endif()

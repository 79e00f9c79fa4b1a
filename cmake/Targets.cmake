add_library(uvmprof_options INTERFACE)
target_include_directories(uvmprof_options INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(uvmprof_options INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${UVMPROF_WERROR}>:-Werror>>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND UVMPROF_UNITY)
  # GCC takes a source that a unity file includes for a header.
  target_compile_options(uvmprof_options INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 sees overlap in every `"text" + std::string`, and an unset string in a list of variants.
  target_compile_options(uvmprof_options INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict -Wno-maybe-uninitialized>)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # CUDA 13.2 wraps a location's id in a union, so no one way to brace it suits every toolkit.
  target_compile_options(uvmprof_options INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Wno-missing-braces>)
endif()

# uvmprof_unity(TARGET): compiles the target's sources a folder at a time. Most of a file's time goes to its headers,
# so that is several times quicker. Two files of one folder cannot then give one name to different things.
function(uvmprof_unity target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${UVMPROF_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    get_filename_component(folder ${source} DIRECTORY)
    get_filename_component(folder "${folder}" NAME)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP in_${folder})
  endforeach()
endfunction()

# uvmprof_layer(NAME DEPENDENCY...): the static library uvmprof_NAME, from every source under this folder.
function(uvmprof_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(uvmprof_${name} STATIC ${sources})
  uvmprof_unity(uvmprof_${name})
  target_link_libraries(uvmprof_${name} PUBLIC uvmprof_options ${ARGN})
endfunction()

# uvmprof_test(NAME DEPENDENCY...): the GoogleTest program NAME_test, from every *_test.cpp in this folder.
# UVMPROF_BINARY and UVMPROF_SOURCE_DIR are defined for it.
function(uvmprof_test name)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name}_test ${sources})
  uvmprof_unity(${name}_test)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${name}_test PRIVATE UVMPROF_BINARY="${PROJECT_BINARY_DIR}/bin/uvmprof"
                             UVMPROF_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Tests are quick to run and slow to optimise.
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE uvmprof_options GTest::gtest_main ${ARGN})
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

# uvmprof_embed(TARGET FUNCTION FILE...): compiles text files into TARGET, behind
# `std::span<const uvmprof::EmbeddedFile> uvmprof::FUNCTION()`. Names are relative to this folder.
function(uvmprof_embed target function)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  add_custom_command(OUTPUT ${output} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DFUNCTION=${function} -DROOT=${CMAKE_CURRENT_SOURCE_DIR}
            "-DFILES=${ARGN}" -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    DEPENDS ${ARGN} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
  target_sources(${target} PRIVATE ${output})
endfunction()

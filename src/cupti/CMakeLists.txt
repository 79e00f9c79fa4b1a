if(NOT UVMPROF_HAVE_CUDA)
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(uvmprof_collector MODULE ${sources})
uvmprof_unity(uvmprof_collector)
target_link_libraries(uvmprof_collector PRIVATE uvmprof_collector_core ${CUPTI_LIBRARY})
# It lives in processes that bring their own libstdc++, so it carries one and shows only its entry points.
target_link_options(uvmprof_collector PRIVATE -static-libstdc++ -static-libgcc -Wl,-z,nodelete -Wl,--gc-sections
                    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(uvmprof_collector PROPERTIES
  OUTPUT_NAME uvmprof-collector
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${UVMPROF_PRIVATE_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  INSTALL_RPATH $ORIGIN)
install(TARGETS uvmprof_collector DESTINATION ${UVMPROF_PRIVATE_DIR})

foreach(file sitecustomize.py _uvmprof_cupy.py)
  configure_file(${file} ${PROJECT_BINARY_DIR}/${UVMPROF_PRIVATE_DIR}/python/${file} COPYONLY)
  install(FILES ${file} DESTINATION ${UVMPROF_PRIVATE_DIR}/python)
endforeach()

install(FILES ${PROJECT_SOURCE_DIR}/include/uvmprof.h TYPE INCLUDE)

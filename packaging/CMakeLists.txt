# What an installation holds besides the programs. make_packages.sh turns one into a tarball and a .deb.

# generated(FILE ARGUMENT...): share/FILE is what `uvmprof ARGUMENT...` prints.
function(generated file)
  set(output ${PROJECT_BINARY_DIR}/share/${file})
  get_filename_component(folder ${file} DIRECTORY)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/${folder})
  add_custom_command(OUTPUT ${output} COMMAND uvmprof ${ARGN} > ${output} DEPENDS uvmprof)
  target_sources(manual PRIVATE ${output})
  install(FILES ${output} DESTINATION share/${folder})
endfunction()

add_custom_target(manual ALL)
generated(man/man1/uvmprof.1 manual)
generated(bash-completion/completions/uvmprof completion bash)
generated(zsh/site-functions/_uvmprof completion zsh)

set(documents share/doc/uvmprof)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${documents})
file(GLOB front_pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/*.md)
install(FILES ${front_pages} ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${documents})

if(NOT UVMPROF_HAVE_CUDA)
  return()
endif()

# The collector's records have the layout of the CUPTI that it was built with, and the toolkit may not stay.
string(REGEX MATCH "^[0-9]+" cuda_major ${CMAKE_CUDA_COMPILER_VERSION})
file(REAL_PATH ${CUPTI_LIBRARY} cupti_file)
install(FILES ${cupti_file} DESTINATION ${UVMPROF_PRIVATE_DIR} RENAME libcupti.so.${cuda_major})

# Its licence is in a different place in NVIDIA's installers, in their Python wheels and in conda.
set(toolkit ${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT})
file(GLOB licences ${toolkit}/EULA.txt ${toolkit}/dist-info/*cupti*/licenses/* /usr/share/doc/*cupti*/copyright)
file(GLOB conda_records ${toolkit}/conda-meta/cuda-cupti-[0-9]*.json ${toolkit}/../../conda-meta/cuda-cupti-[0-9]*.json)
foreach(conda_record IN LISTS conda_records)
  file(READ ${conda_record} json)
  string(JSON package ERROR_VARIABLE unrecorded GET "${json}" extracted_package_dir)
  file(GLOB licences ${package}/info/licenses/*)
endforeach()
list(POP_FRONT licences licence)
set(CUPTI_LICENSE "${licence}" CACHE FILEPATH "NVIDIA's licence, installed with libcupti")
if(CUPTI_LICENSE)
  install(FILES ${CUPTI_LICENSE} DESTINATION ${documents}/licenses RENAME cupti)
endif()

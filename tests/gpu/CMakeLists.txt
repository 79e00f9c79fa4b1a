if(NOT UVMPROF_HAVE_CUDA)
  return()
endif()

file(GLOB tour_sources CONFIGURE_DEPENDS api_tour/*.cu)
uvmprof_gpu_program(api_tour bench ${tour_sources})

if(UVMPROF_HAVE_CUDA)
  uvmprof_test(queue uvmprof_uvm fake_cuda)
endif()

if(UVMPROF_HAVE_CUDA)
  uvmprof_test(queue uvmprof_uvm fake_cuda)
  set_tests_properties(queue PROPERTIES LABELS fake)
endif()

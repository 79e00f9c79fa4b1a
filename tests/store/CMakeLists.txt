uvmprof_test(store uvmprof_store)

uvmprof_test(link test_support)

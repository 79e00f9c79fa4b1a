uvmprof_test(schema uvmprof_report)

uvmprof_test(report uvmprof_report)

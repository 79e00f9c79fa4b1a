uvmprof_layer(record)

uvmprof_layer(uvm uvmprof_record)

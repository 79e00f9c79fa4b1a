uvmprof_layer(source_hints)

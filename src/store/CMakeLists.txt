uvmprof_layer(store uvmprof_schema SQLite::SQLite3 fmt::fmt Threads::Threads)

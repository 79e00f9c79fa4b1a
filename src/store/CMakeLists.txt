uvmprof_layer(store SQLite::SQLite3 fmt::fmt Threads::Threads)

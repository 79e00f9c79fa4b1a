uvmprof_layer(symbols PkgConfig::LIBDW nlohmann_json::nlohmann_json)

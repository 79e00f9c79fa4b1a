find_package(ZLIB REQUIRED) # libelf needs it too
uvmprof_layer(symbols PkgConfig::LIBDW ZLIB::ZLIB fmt::fmt nlohmann_json::nlohmann_json)

ow_add_layer(frontends LIBRARIES PkgConfig::JSON_C PkgConfig::LIBZIP PkgConfig::SNAPPY PkgConfig::ZLIB)

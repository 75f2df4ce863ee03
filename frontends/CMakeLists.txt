ow_add_layer(frontends LIBRARIES PkgConfig::LIBZIP PkgConfig::ZLIB)

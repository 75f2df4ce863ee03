ow_add_layer(backends LIBRARIES PkgConfig::GMODULE)

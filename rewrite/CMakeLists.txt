ow_add_layer(rewrite LIBRARIES PkgConfig::JSON_C PkgConfig::LIBXML2)

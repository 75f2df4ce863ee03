ow_add_layer(rewrite LIBRARIES PkgConfig::OW_JSON_C PkgConfig::OW_LIBXML2)

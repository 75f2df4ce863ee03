ow_add_layer(ir LIBRARIES PkgConfig::OW_GLIB Threads::Threads m)

ow_add_layer(ir LIBRARIES PkgConfig::GLIB Threads::Threads m)

ow_glob(sources *.c */*.c)
ow_add_layer(frontends SOURCES ${sources}
    LIBRARIES PkgConfig::OW_JSON_C PkgConfig::OW_LIBZIP ${OW_FRONTEND_LIBRARIES} PkgConfig::OW_ZLIB)
ow_write_registry(FRONTEND formats.c ${OW_FRONTENDS})

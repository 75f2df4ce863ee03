ow_add_layer(api)
set_source_files_properties(library.c PROPERTIES COMPILE_DEFINITIONS
    "OW_VERSION=\"${PROJECT_VERSION}\"")

ow_add_layer(api)

find_path(OW_DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
target_include_directories(ow_api SYSTEM PUBLIC $<BUILD_INTERFACE:${OW_DLPACK_INCLUDE_DIR}>)
set_source_files_properties(library.c PROPERTIES COMPILE_DEFINITIONS
    "OW_VERSION=\"${PROJECT_VERSION}\"")

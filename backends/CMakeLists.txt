list(TRANSFORM OW_BACKENDS APPEND /*.c OUTPUT_VARIABLE patterns)
ow_glob(sources *.c reference/*.c ${patterns})
ow_add_layer(backends SOURCES ${sources} LIBRARIES PkgConfig::OW_GMODULE m)
ow_write_registry(BACKEND loader.c ${OW_BACKENDS})

file(RELATIVE_PATH plugins ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/openwork)
set_property(SOURCE loader.c PROPERTY COMPILE_DEFINITIONS OW_PLUGINS_FROM_BINDIR="${plugins}")

# A folder with a CMakeLists.txt is a plugin, or a built-in backend that has more to compile.
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
foreach(script IN LISTS scripts)
    cmake_path(GET script PARENT_PATH name)
    add_subdirectory(${name})
endforeach()

# The libraries that openwork links. Imported targets make their headers system headers. They and
# their cache variables have a prefix, so that a parent project's ZLIB_LIBRARIES stays its own.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# Makes PkgConfig::OW_NAME, and notes the module for those who link the installed static library.
macro(ow_require name module)
    pkg_check_modules(OW_${name} REQUIRED IMPORTED_TARGET ${module})
    list(APPEND OW_PACKAGE_NAMES OW_${name})
    list(APPEND OW_PACKAGE_MODULES ${module})
endmacro()

set(OW_PACKAGE_NAMES "")
set(OW_PACKAGE_MODULES "")
ow_require(GLIB glib-2.0>=2.74)
ow_require(GMODULE gmodule-no-export-2.0)
ow_require(JSON_C json-c)
ow_require(LIBXML2 libxml-2.0)
ow_require(LIBZIP libzip)
ow_require(ZLIB zlib)

set(OW_FRONTEND_LIBRARIES "")
foreach(module IN LISTS OW_FRONTEND_PACKAGES)
    string(MAKE_C_IDENTIFIER ${module} name)
    string(TOUPPER ${name} name)
    ow_require(${name} ${module})
    list(APPEND OW_FRONTEND_LIBRARIES PkgConfig::OW_${name})
endforeach()

target_compile_definitions(PkgConfig::OW_GLIB INTERFACE
    GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74 GLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74)

# `cpack` makes the Debian package openwork, and openwork-NAME for each plugin, whose dependencies
# may be many times the size of openwork.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The openwork authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)

# Depends comes from what the binaries link, and so follows the options.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

foreach(component IN ITEMS COMMAND LIBRARY DEVELOPMENT DOCUMENTATION)
    set(CPACK_COMPONENT_${component}_GROUP main)
endforeach()
set(CPACK_DEBIAN_MAIN_PACKAGE_NAME openwork)
set(CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS graphviz)
# CPack can write this file itself, but then warns that each plugin has no soname.
set(CPACK_DEBIAN_MAIN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/package/shlibs)
set(CPACK_DEBIAN_MAIN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
file(CONFIGURE OUTPUT ${CPACK_DEBIAN_MAIN_PACKAGE_CONTROL_EXTRA}
     CONTENT "libopenwork ${PROJECT_VERSION_MAJOR} openwork (>= ${PROJECT_VERSION})\n")
set(CPACK_DEBIAN_MAIN_DESCRIPTION
"Reads a machine learning model, rewrites the dense operators that touch its
sparse values into sparse ones, and runs or exports the result. Has the
command, the C library and its headers.")

get_property(plugins GLOBAL PROPERTY OW_INSTALLED_PLUGINS)
foreach(name IN LISTS plugins)
    string(TOUPPER ${name} component)
    set(CPACK_DEBIAN_${component}_PACKAGE_DEPENDS "openwork (= ${PROJECT_VERSION})")
    set(CPACK_DEBIAN_${component}_DESCRIPTION "The plugin for openwork's --backend ${name}.")
    string(APPEND CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS ", openwork-${name}")
endforeach()

include(CPack)

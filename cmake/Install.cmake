# Installs the libraries, the headers, and the files through which CMake and pkg-config find them.
# No file names the prefix, so the installed tree can be moved.

include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/openwork)
set(generated ${PROJECT_BINARY_DIR}/package)

install(TARGETS openwork_shared openwork_headers EXPORT openwork-shared
        LIBRARY COMPONENT library NAMELINK_COMPONENT development
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS openwork_static EXPORT openwork-static ARCHIVE COMPONENT development)
install(DIRECTORY include/openwork TYPE INCLUDE COMPONENT development)
install(DIRECTORY docs/schemas DESTINATION ${CMAKE_INSTALL_DATADIR}/openwork
        COMPONENT documentation)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright COMPONENT documentation)

foreach(set IN ITEMS openwork-shared openwork-static)
    install(EXPORT ${set} NAMESPACE openwork:: DESTINATION ${package_dir} COMPONENT development)
endforeach()
configure_package_config_file(cmake/openwork-config.cmake.in ${generated}/openwork-config.cmake
    INSTALL_DESTINATION ${package_dir} PATH_VARS OW_INSTALL_PLUGIN_DIR)
write_basic_package_version_file(${generated}/openwork-config-version.cmake
    COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/openwork-config.cmake ${generated}/openwork-config-version.cmake
        DESTINATION ${package_dir} COMPONENT development)

block()
    file(RELATIVE_PATH includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
    # With Requires.private, even those who link the shared library would need the .pc file of each
    # dependency.
    set(flags "")
    foreach(name IN LISTS OW_PACKAGE_NAMES)
        list(APPEND flags ${${name}_LDFLAGS})
    endforeach()
    list(JOIN flags " " flags)
    configure_file(cmake/openwork.pc.in ${generated}/openwork.pc @ONLY)
endblock()
install(FILES ${generated}/openwork.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT development)

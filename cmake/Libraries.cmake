# The libraries and plugins that are made from the layers.

# The plugins lie in openwork/ beside the shared library, in the build tree as in an installed one.
set(OW_LIBRARY_DIR ${PROJECT_BINARY_DIR}/lib)
set(OW_PLUGIN_DIR ${OW_LIBRARY_DIR}/openwork)
set(OW_INSTALL_PLUGIN_DIR ${CMAKE_INSTALL_LIBDIR}/openwork)

# Builds what `cmake --install` needs, and no test.
add_custom_target(openwork_installed)

# Gives `target` the name openwork::NAME, both here and in the installed package.
function(ow_publish target name)
    add_library(openwork::${name} ALIAS ${target})
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
endfunction()

add_library(openwork_headers INTERFACE)
target_include_directories(openwork_headers INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
ow_publish(openwork_headers headers)

# ow_add_plugin(NAME [LIBRARIES library...])
#
# Makes the target openwork_NAME from the calling folder's .c files: a backend that `--backend NAME`
# finds. It sees the public headers only.
function(ow_add_plugin name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LIBRARIES")
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    add_library(openwork_${name} MODULE ${sources})
    set_target_properties(openwork_${name} PROPERTIES
        OUTPUT_NAME openwork-${name} LIBRARY_OUTPUT_DIRECTORY ${OW_PLUGIN_DIR})
    target_compile_options(openwork_${name} PRIVATE ${OW_WARNINGS})
    target_link_libraries(openwork_${name} PRIVATE openwork_headers ${arg_LIBRARIES})
    add_dependencies(openwork_installed openwork_${name})
    if(OPENWORK_INSTALL)
        install(TARGETS openwork_${name} DESTINATION ${OW_INSTALL_PLUGIN_DIR} COMPONENT ${name})
        set_property(GLOBAL APPEND PROPERTY OW_INSTALLED_PLUGINS ${name})
    endif()
endfunction()

# Joins the layers into the shared and the static library, whose users see the public headers only,
# and into ow_internal, through which the tests see every layer.
function(ow_add_libraries)
    get_property(layers GLOBAL PROPERTY OW_LAYERS)
    get_property(libraries GLOBAL PROPERTY OW_LIBRARIES)
    list(REMOVE_DUPLICATES libraries)
    list(TRANSFORM layers REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)

    add_library(openwork_shared SHARED ${objects})
    add_library(openwork_static STATIC ${objects})
    foreach(target IN ITEMS openwork_shared openwork_static)
        set_target_properties(${target} PROPERTIES OUTPUT_NAME openwork
            LIBRARY_OUTPUT_DIRECTORY ${OW_LIBRARY_DIR} ARCHIVE_OUTPUT_DIRECTORY ${OW_LIBRARY_DIR})
        target_link_libraries(${target} PUBLIC openwork_headers PRIVATE ${libraries})
        add_dependencies(openwork_installed ${target})
    endforeach()
    ow_publish(openwork_shared openwork)
    ow_publish(openwork_static static)

    # GLib keeps the addresses of our strings and of our threads' destructors, so the library is
    # never unloaded.
    set(exports ${PROJECT_SOURCE_DIR}/api/openwork.map)
    set_target_properties(openwork_shared PROPERTIES
        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})
    target_link_options(openwork_shared PRIVATE
        LINKER:--version-script=${exports} LINKER:--as-needed LINKER:-z,nodelete)
    # Clang leaves a sanitizer's runtime to the program.
    if(NOT OPENWORK_SANITIZE)
        target_link_options(openwork_shared PRIVATE LINKER:--no-undefined)
    endif()

    add_library(ow_internal INTERFACE)
    target_link_libraries(ow_internal INTERFACE openwork_static ${layers})
endfunction()

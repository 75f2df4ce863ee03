# The native parts of the Python package. scikit-build-core builds the target openwork_python and
# installs the component "python"; see pyproject.toml.

if(NOT SKBUILD)
    return()
endif()

# auditwheel counts on the system for GLib, so a wheel that is to need nothing has it built in.
if(OPENWORK_WHEEL_STATIC_GLIB)
    foreach(module IN ITEMS OW_GLIB OW_GMODULE)
        list(TRANSFORM ${module}_STATIC_LIBRARIES REPLACE "^(g|pcre).*" "-l:lib\\0.a"
             OUTPUT_VARIABLE archives)
        set_property(TARGET PkgConfig::${module} PROPERTY INTERFACE_LINK_LIBRARIES ${archives})
    endforeach()
endif()

add_custom_target(openwork_python DEPENDS openwork)
install(TARGETS openwork DESTINATION openwork/bin COMPONENT python)

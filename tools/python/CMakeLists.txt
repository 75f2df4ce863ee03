# The native parts of the Python package. scikit-build-core builds the target openwork_python and
# installs the component "python"; see pyproject.toml.

if(SKBUILD)
    find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
elseif(OPENWORK_TESTS)
    # Only so that the compiler's warnings and the linters reach the extension.
    find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
endif()
if(NOT TARGET Python::Module)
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

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(openwork_python MODULE ${sources})
set_target_properties(openwork_python PROPERTIES OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so)
target_compile_definitions(openwork_python PRIVATE Py_LIMITED_API=0x030b0000)
target_compile_options(openwork_python PRIVATE ${OW_WARNINGS})
target_link_libraries(openwork_python PRIVATE openwork_static PkgConfig::OW_GLIB Python::Module)
# The process may hold another GLib, or another openwork.
target_link_options(openwork_python PRIVATE LINKER:--exclude-libs,ALL)

if(SKBUILD)
    add_dependencies(openwork_python openwork)
    install(TARGETS openwork_python DESTINATION openwork COMPONENT python)
    install(TARGETS openwork DESTINATION openwork/bin COMPONENT python)
endif()

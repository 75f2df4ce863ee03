if(OPENWORK_COMMAND)
    pkg_check_modules(OW_XXHASH REQUIRED IMPORTED_TARGET libxxhash>=0.8)
    # All of the command but main, which tests and fuzz targets link too.
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS cli/*.c)
    list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/cli/main.c)
    add_library(ow_command STATIC ${sources})
    target_link_libraries(ow_command PUBLIC openwork_static
        PkgConfig::OW_GLIB PkgConfig::OW_JSON_C PkgConfig::OW_XXHASH m ${CMAKE_DL_LIBS})
    add_executable(openwork cli/main.c)
    set_target_properties(openwork PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    target_link_libraries(openwork PRIVATE ow_command)
    foreach(target IN ITEMS ow_command openwork)
        target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
        target_compile_options(${target} PRIVATE ${OW_WARNINGS})
    endforeach()
endif()

if(OPENWORK_COMMAND AND OPENWORK_INSTALL)
    add_dependencies(openwork_installed openwork)
    install(TARGETS openwork COMPONENT command)
    install(FILES cli/completion.bash RENAME openwork
            DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT command)
    # The man page is made by running the command.
    if(CMAKE_CROSSCOMPILING_EMULATOR OR NOT CMAKE_CROSSCOMPILING)
        set(manual ${CMAKE_CURRENT_BINARY_DIR}/openwork.1)
        add_custom_command(OUTPUT ${manual}
            COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cli/make-manual ${manual}
                    ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:openwork>
            DEPENDS openwork cli/make-manual cli/openwork.1.in VERBATIM)
        add_custom_target(openwork_manual ALL DEPENDS ${manual})
        add_dependencies(openwork_installed openwork_manual)
        install(FILES ${manual} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT command)
    endif()
endif()

if(PROJECT_IS_TOP_LEVEL)
    add_subdirectory(bench)
    add_subdirectory(bench/rewriter)
    add_subdirectory(python)
endif()

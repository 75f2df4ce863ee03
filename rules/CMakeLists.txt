ow_glob(files */*.xml */*.json)
set(source ${CMAKE_CURRENT_BINARY_DIR}/shipped.c)
add_custom_command(OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" "-DBACKENDS=${OW_BACKENDS}" -DOUTPUT=${source}
            -P ${PROJECT_SOURCE_DIR}/cmake/EmbedRules.cmake
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${files} ${PROJECT_SOURCE_DIR}/cmake/EmbedRules.cmake
    VERBATIM)
ow_add_layer(rules SOURCES ${source})

if(OPENWORK_INSTALL)
    foreach(file IN LISTS files)
        cmake_path(GET file PARENT_PATH folder)
        install(FILES ${file} DESTINATION ${CMAKE_INSTALL_DATADIR}/openwork/rules/${folder}
                COMPONENT documentation)
    endforeach()
endif()

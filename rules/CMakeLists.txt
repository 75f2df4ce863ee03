file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.xml */*.json)
set(source ${CMAKE_CURRENT_BINARY_DIR}/shipped.c)
add_custom_command(OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" -DOUTPUT=${source}
            -P ${PROJECT_SOURCE_DIR}/cmake/EmbedRules.cmake
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${files} ${PROJECT_SOURCE_DIR}/cmake/EmbedRules.cmake
    VERBATIM)
ow_add_layer(rules SOURCES ${source})

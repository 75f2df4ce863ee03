# Builds each folder as a layer that can include only the layers declared before it.

set(OW_WARNINGS -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2
    -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef -Wwrite-strings
    $<$<C_COMPILER_ID:GNU>:-Wdouble-promotion> # Clang warns of it for NAN and INFINITY too.
    -Wimplicit-fallthrough $<$<BOOL:${OPENWORK_WERROR}>:-Werror>)

if(OPENWORK_SANITIZE)
    add_compile_options(-fsanitize=${OPENWORK_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer -g1 $<$<COMPILE_LANGUAGE:C>:-O1>)
    add_link_options(-fsanitize=${OPENWORK_SANITIZE})
endif()

# ow_add_layer(NAME [SOURCES file...] [LIBRARIES library...])
#
# Makes the object library ow_NAME, by default from every .c file under the calling folder. The
# source root is on no include path: "NAME/x.h" is found through a folder that holds one link.
function(ow_add_layer name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
    if(NOT arg_SOURCES)
        file(GLOB_RECURSE arg_SOURCES CONFIGURE_DEPENDS *.c)
    endif()
    if(NOT arg_SOURCES)
        return()
    endif()
    set(view ${PROJECT_BINARY_DIR}/layers/${name})
    file(MAKE_DIRECTORY ${view})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${name} ${view}/${name} SYMBOLIC)

    get_property(below GLOBAL PROPERTY OW_LAYERS)
    add_library(ow_${name} OBJECT ${arg_SOURCES})
    target_include_directories(ow_${name} PUBLIC
        $<BUILD_INTERFACE:${view}> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    target_compile_definitions(ow_${name} PRIVATE _GNU_SOURCE)
    target_compile_options(ow_${name} PRIVATE ${OW_WARNINGS})
    target_link_libraries(ow_${name} PUBLIC ${below} ${arg_LIBRARIES})
    set_property(GLOBAL APPEND PROPERTY OW_LAYERS ow_${name})
    set_property(GLOBAL APPEND PROPERTY OW_LIBRARIES ${arg_LIBRARIES})
endfunction()

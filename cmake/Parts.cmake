# The parts that an option can drop. Declaring one makes its option, and adds to these lists:
#
#   OW_FRONTENDS, OW_BACKENDS   the names of all, dropped or not
#   OW_DROPPED                  the options that are off
#   OW_DROPPED_FILES            the sources and rule files that are left out
#   OW_SHARED_RULES             rule files that a frontend shares, and that one in the build needs
#   OW_FRONTEND_PACKAGES        the pkg-config modules that the frontends in the build need

foreach(list IN ITEMS FRONTENDS BACKENDS DROPPED DROPPED_FILES SHARED_RULES FRONTEND_PACKAGES)
    set(OW_${list} "")
endforeach()

# Sets `out` to the name of a part's option, such as OPENWORK_FRONTEND_ONNX.
function(ow_get_option out kind name)
    string(TOUPPER OPENWORK_${kind}_${name} ${out})
    return(PROPAGATE ${out})
endfunction()

# ow_drop(OPTION FOLDER KEEP file... RULES pattern...)
function(ow_drop option folder)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "KEEP;RULES")
    list(TRANSFORM arg_KEEP PREPEND ${folder}/)
    list(TRANSFORM arg_RULES PREPEND rules/)
    file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
         ${folder}/*.c ${arg_RULES})
    list(REMOVE_ITEM files ${arg_KEEP})
    list(APPEND OW_DROPPED ${option})
    list(APPEND OW_DROPPED_FILES ${files})
    return(PROPAGATE OW_DROPPED OW_DROPPED_FILES)
endfunction()

# ow_declare_frontend(NAME TITLE [RULES name...] [PACKAGES module...] [KEEP file...])
#
# frontends/NAME/NAME.h declares ow_frontend_NAME and ow_recognize_NAME. Its rule files are
# rules/import/NAME*, and the RULES there that it shares with others. A dropped frontend still tells
# its files, so as to refuse them by name: recognize.c stays, and so do the files in KEEP, which
# hold what that calls or a format of tensors.
function(ow_declare_frontend name title)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "RULES;PACKAGES;KEEP")
    ow_get_option(option FRONTEND ${name})
    option(${option} "Read ${title} models" ON)
    list(APPEND OW_FRONTENDS ${name})
    list(TRANSFORM arg_RULES REPLACE ".+" "import/\\0.xml")
    if(${option})
        list(TRANSFORM arg_RULES PREPEND rules/)
        list(APPEND OW_SHARED_RULES ${arg_RULES})
        list(APPEND OW_FRONTEND_PACKAGES ${arg_PACKAGES})
    else()
        ow_drop(${option} frontends/${name} KEEP recognize.c ${arg_KEEP}
                RULES import/${name}* ${arg_RULES})
    endif()
    list(REMOVE_ITEM OW_DROPPED_FILES ${OW_SHARED_RULES})
    return(PROPAGATE OW_FRONTENDS OW_DROPPED OW_DROPPED_FILES OW_SHARED_RULES OW_FRONTEND_PACKAGES)
endfunction()

# ow_declare_backend(NAME [KEEP file...])
#
# backends/NAME/NAME.h declares ow_NAME_backend. Its rule files, if any, are in rules/NAME/. The
# files in KEEP stay when it is dropped.
function(ow_declare_backend name)
    ow_get_option(option BACKEND ${name})
    option(${option} "Build the ${name} backend" ON)
    list(APPEND OW_BACKENDS ${name})
    if(NOT ${option})
        ow_drop(${option} backends/${name} ${ARGN} RULES ${name}/*)
    endif()
    return(PROPAGATE OW_BACKENDS OW_DROPPED OW_DROPPED_FILES)
endfunction()

# ow_glob(OUT PATTERN...)
#
# The files of the calling folder that match and are not dropped, as paths from that folder.
function(ow_glob out)
    file(GLOB files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${ARGN})
    list(REMOVE_ITEM files ${OW_DROPPED_FILES})
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
    list(TRANSFORM files REPLACE "^${folder}/" "" OUTPUT_VARIABLE ${out})
    return(PROPAGATE ${out})
endfunction()

# ow_write_registry(KIND SOURCE NAME...)
#
# Writes registry.h for the file SOURCE of the calling layer. It includes each part's header, and
# defines OW_REGISTRY(BUILT, DROPPED) as BUILT(name) or DROPPED(name) for each part, in order.
function(ow_write_registry kind source)
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME layer)
    set(includes "")
    set(rows "")
    foreach(name IN LISTS ARGN)
        ow_get_option(option ${kind} ${name})
        string(APPEND includes "#include \"${layer}/${name}/${name}.h\"\n")
        if(${option})
            string(APPEND rows " BUILT(${name})")
        else()
            string(APPEND rows " DROPPED(${name})")
        endif()
    endforeach()
    file(CONFIGURE OUTPUT generated/registry.h
         CONTENT "${includes}#define OW_REGISTRY(BUILT, DROPPED)${rows}\n")
    set_property(SOURCE ${source} APPEND PROPERTY INCLUDE_DIRECTORIES
                 ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()

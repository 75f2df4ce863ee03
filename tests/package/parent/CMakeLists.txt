# A project that adds the source tree with every part dropped, and checks that it is left in peace.
cmake_minimum_required(VERSION 3.25)
project(parent VERSION 1 LANGUAGES C)
enable_testing()

# Sets `out` to the names of the targets of `folder` and those below it.
function(list_targets out folder)
    get_directory_property(${out} DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
    get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
    foreach(child IN LISTS children)
        list_targets(below ${child})
        list(APPEND ${out} ${below})
    endforeach()
    return(PROPAGATE ${out})
endfunction()

# What any project may be expected to put in the cache.
include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

set(openwork ${CMAKE_CURRENT_SOURCE_DIR}/../../..)
set(OPENWORK_COMMAND ON)
foreach(part IN ITEMS FRONTEND_MINDIR FRONTEND_MXNET FRONTEND_ONNX FRONTEND_OPENVINO
                      FRONTEND_TENSORFLOW FRONTEND_TFLITE BACKEND_CPU BACKEND_GRAPHBLAS)
    set(OPENWORK_${part} OFF)
endforeach()

set(settings "${CMAKE_BUILD_TYPE} ${CMAKE_C_FLAGS_RELEASE} ${CMAKE_EXPORT_COMPILE_COMMANDS}")
get_cmake_property(old_variables CACHE_VARIABLES)
add_subdirectory(${openwork} openwork)
if(NOT settings STREQUAL
   "${CMAKE_BUILD_TYPE} ${CMAKE_C_FLAGS_RELEASE} ${CMAKE_EXPORT_COMPILE_COMMANDS}")
    message(FATAL_ERROR "openwork changed the parent's settings")
endif()

get_cmake_property(names CACHE_VARIABLES)
list(REMOVE_ITEM names ${old_variables} prefix_result) # That one is FindPkgConfig's.
list_targets(targets ${openwork})
list(APPEND names ${targets})
list(FILTER names EXCLUDE REGEX "(^|_)(openwork|OPENWORK|OW)(_|$)|^ow_")
if(names)
    message(FATAL_ERROR "openwork made global names without its prefix: ${names}")
endif()

add_executable(embed ${openwork}/examples/embed.c)
target_link_libraries(embed PRIVATE openwork::openwork)
add_executable(embed_static ${openwork}/examples/embed.c)
target_link_libraries(embed_static PRIVATE openwork::static)

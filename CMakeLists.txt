cmake_minimum_required(VERSION 3.25)
project(openwork VERSION 1.0.0 LANGUAGES C
        DESCRIPTION "Graph rewriting and sparsification toolkit")

option(OPENWORK_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(OPENWORK_WERROR "Treat warnings as errors" OFF)
set(OPENWORK_SANITIZE "" CACHE STRING "Value for -fsanitize, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL)
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
    if(NOT CMAKE_BUILD_TYPE)
        set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
    endif()
endif()
# Only the kernels gain from more than -O2, and they ask for it. Assertions stay on.
set(CMAKE_C_FLAGS_RELEASE -O2)
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

# Each layer sees the headers of those before it, and no others.
foreach(layer IN ITEMS ir rules backends rewrite runtime frontends exporters api)
    add_subdirectory(${layer})
endforeach()
ow_add_libraries()

add_subdirectory(tools)
add_subdirectory(tools/bench/rewriter)
if(OPENWORK_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()

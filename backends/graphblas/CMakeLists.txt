# Built where SuiteSparse:GraphBLAS 7 is found. Later versions have no limit on one call's threads.

option(OPENWORK_BACKEND_GRAPHBLAS "Build the graphblas plugin, if GraphBLAS is found" ON)
if(NOT OPENWORK_BACKEND_GRAPHBLAS)
    return()
endif()

find_path(OW_GRAPHBLAS_INCLUDE_DIR GraphBLAS.h PATH_SUFFIXES suitesparse)
find_library(OW_GRAPHBLAS_LIBRARY graphblas)
set(version "")
if(OW_GRAPHBLAS_INCLUDE_DIR AND OW_GRAPHBLAS_LIBRARY)
    file(STRINGS ${OW_GRAPHBLAS_INCLUDE_DIR}/GraphBLAS.h version
         REGEX "^#define GxB_IMPLEMENTATION_MAJOR +7$")
endif()
if(NOT version)
    message(STATUS "SuiteSparse:GraphBLAS 7 was not found, so the graphblas plugin is left out")
    return()
endif()

add_library(ow_graphblas UNKNOWN IMPORTED GLOBAL)
set_target_properties(ow_graphblas PROPERTIES IMPORTED_LOCATION ${OW_GRAPHBLAS_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${OW_GRAPHBLAS_INCLUDE_DIR})
ow_add_plugin(graphblas LIBRARIES ow_graphblas Threads::Threads)
# Unloading would lose GraphBLAS's pool of memory, and the code of OpenMP's thread destructors.
target_link_options(openwork_graphblas PRIVATE LINKER:-z,nodelete)

cmake_minimum_required(VERSION 3.25)
project(openwork VERSION 1.0.0 LANGUAGES C
        DESCRIPTION "Graph rewriting and sparsification toolkit")

include(cmake/Parts.cmake)

# The model formats, in the order in which a file is tried. TensorFlow comes before ONNX, which a
# SavedModel starts like.
ow_declare_frontend(mindir "MindSpore" RULES common_tensorflow)
ow_declare_frontend(tflite "TensorFlow Lite" RULES common_tensorflow)
ow_declare_frontend(tensorflow "TensorFlow" RULES common_tensorflow PACKAGES snappy
                    KEEP text.c tensor.c)
ow_declare_frontend(onnx "ONNX")
ow_declare_frontend(openvino "OpenVINO")
ow_declare_frontend(mxnet "MXNet" KEEP params.c)

# The built-in backends, the fastest first. `reference` follows them. Pruning multiplies with
# the dense kernel of `cpu`.
ow_declare_backend(cpu KEEP isa.c kernels/gemm.c)

option(OPENWORK_COMMAND "Build the openwork command" ${PROJECT_IS_TOP_LEVEL})
option(OPENWORK_INSTALL "Make the install rules" ${PROJECT_IS_TOP_LEVEL})
set(can_test OFF)
if(PROJECT_IS_TOP_LEVEL AND OPENWORK_COMMAND AND NOT OW_DROPPED)
    set(can_test ON)
endif()
option(OPENWORK_TESTS "Build the tests" ${can_test})
option(OPENWORK_WERROR "Treat warnings as errors" OFF)
set(OPENWORK_SANITIZE "" CACHE STRING "Value for -fsanitize, such as address,undefined")
if(OPENWORK_TESTS AND (OW_DROPPED OR NOT OPENWORK_COMMAND))
    message(FATAL_ERROR "The tests need the command and every frontend and backend. Turn those on, "
                        "or add -DOPENWORK_TESTS=OFF.")
endif()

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

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)
include(cmake/Libraries.cmake)

# Each layer sees the headers of those before it, and no others.
foreach(layer IN ITEMS ir rules backends rewrite runtime frontends exporters api)
    add_subdirectory(${layer})
endforeach()
ow_add_libraries()

add_subdirectory(tools)
if(OPENWORK_INSTALL)
    include(cmake/Install.cmake)
    if(PROJECT_IS_TOP_LEVEL)
        include(cmake/Debian.cmake)
    endif()
endif()
if(OPENWORK_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()

# A project of its own, which tools/test-threads builds: all of the library needs the sanitizer.
cmake_minimum_required(VERSION 3.25)
project(threads LANGUAGES C)

set(OPENWORK_SANITIZE thread)
# What the program does not use would only take time to build.
foreach(part IN ITEMS BACKEND_GRAPHBLAS FRONTEND_MINDIR FRONTEND_MXNET FRONTEND_OPENVINO
                      FRONTEND_TENSORFLOW FRONTEND_TFLITE)
    set(OPENWORK_${part} OFF)
endforeach()
add_subdirectory(../.. openwork EXCLUDE_FROM_ALL)

add_executable(threads threads.c)
target_compile_options(threads PRIVATE -fsanitize=thread -g1)
target_link_options(threads PRIVATE -fsanitize=thread)
target_link_libraries(threads PRIVATE openwork::static)

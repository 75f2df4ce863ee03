# Built on request: cmake --build build --target sweep
add_executable(sweep EXCLUDE_FROM_ALL sweep.c)
target_compile_definitions(sweep PRIVATE _GNU_SOURCE)
target_compile_options(sweep PRIVATE ${OW_WARNINGS})
target_link_libraries(sweep PRIVATE ow_internal)

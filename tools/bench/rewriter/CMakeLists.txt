add_executable(time_rewrite EXCLUDE_FROM_ALL time_rewrite.c)
set_target_properties(time_rewrite PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_options(time_rewrite PRIVATE ${OW_WARNINGS})
target_link_libraries(time_rewrite PRIVATE ow_internal)

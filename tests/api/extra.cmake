add_dependencies(api_test openwork)

add_executable(embed_example ${PROJECT_SOURCE_DIR}/examples/embed.c)
target_compile_options(embed_example PRIVATE ${OW_WARNINGS})
target_link_libraries(embed_example PRIVATE openwork_static)
add_test(NAME Examples.Embed COMMAND embed_example model.onnx x.npy adj.npz
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/examples/gcn)
set_tests_properties(Examples.Embed PROPERTIES PASS_REGULAR_EXPRESSION "^1500 nodes, 4 classes")

add_dependencies(api_test openwork)

add_executable(embed_example ${PROJECT_SOURCE_DIR}/examples/embed.c)
target_compile_options(embed_example PRIVATE ${OW_WARNINGS})
target_link_libraries(embed_example PRIVATE openwork_static)
add_test(NAME Examples.Embed COMMAND embed_example model.onnx x.npy adj.npz
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/examples/gcn)
set_tests_properties(Examples.Embed PROPERTIES PASS_REGULAR_EXPRESSION "^1500 nodes, 4 classes")

add_executable(expr_example ${PROJECT_SOURCE_DIR}/examples/expr/expr.c)
target_compile_options(expr_example PRIVATE ${OW_WARNINGS})
target_link_libraries(expr_example PRIVATE openwork_static)
add_test(NAME Examples.Expr COMMAND expr_example "relu(A) @ x")
set_tests_properties(Examples.Expr PROPERTIES PASS_REGULAR_EXPRESSION
    "%4 = sparse.MatMul %3 x : dense<f32>.n,n., from column 9\n return %4")

# tools/test-threads runs the same program under ThreadSanitizer.
add_executable(threads_check threads/threads.c)
target_compile_options(threads_check PRIVATE ${OW_WARNINGS})
target_link_libraries(threads_check PRIVATE openwork_static Threads::Threads)
add_test(NAME Api.ThreadsLoadAndRunAtOnce COMMAND threads_check
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/examples/gcn)

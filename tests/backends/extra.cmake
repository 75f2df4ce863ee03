foreach(flaw IN ITEMS NONE OTHER_ABI NO_ENTRY NO_RUN MISSING_SYMBOL REFUSES_HOST)
    add_library(flawed_${flaw} MODULE backends/flawed.c)
    target_link_libraries(flawed_${flaw} PRIVATE openwork_headers)
    target_compile_definitions(flawed_${flaw} PRIVATE FLAW_${flaw})
    add_dependencies(backends_test flawed_${flaw})
endforeach()
add_dependencies(backends_test openwork)

# A program of its own, because it starts GraphBLAS before the plugin can.
if(TARGET openwork_graphblas)
    add_executable(graphblas_test backends/graphblas/graphblas_test.cpp)
    target_link_libraries(graphblas_test PRIVATE ow_test_support ow_graphblas)
    add_dependencies(graphblas_test openwork openwork_graphblas)
    gtest_discover_tests(graphblas_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                         PROPERTIES ENVIRONMENT G_SLICE=always-malloc)
endif()

cmake_minimum_required(VERSION 3.25)
project(expr LANGUAGES C)

find_package(openwork 1 REQUIRED)
add_executable(expr expr.c)
target_compile_features(expr PRIVATE c_std_11)
target_link_libraries(expr PRIVATE openwork::openwork)

enable_testing()
add_test(NAME expr COMMAND expr "cube(M * (q @ k)) @ v")
set_tests_properties(expr PROPERTIES PASS_REGULAR_EXPRESSION "sparse.SDDMM.*expr.Cube.*sparse.MatMul")

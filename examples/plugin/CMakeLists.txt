cmake_minimum_required(VERSION 3.25)
project(openwork_plugin_example LANGUAGES C)

find_package(openwork 1 REQUIRED)

# A plugin needs the headers only. `--backend swish` looks for a file of this name.
add_library(openwork-swish MODULE swish.c)
set_target_properties(openwork-swish PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(openwork-swish PRIVATE openwork::headers m)

install(TARGETS openwork-swish DESTINATION ${openwork_PLUGIN_DIR})

enable_testing()
find_program(OPENWORK openwork REQUIRED)
add_test(NAME conformance COMMAND ${OPENWORK} backends check $<TARGET_FILE:openwork-swish>)

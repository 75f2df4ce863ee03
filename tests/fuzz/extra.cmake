# exercise.cpp has the wrappers.
set(libraries ow_command -Wl,--wrap=ow_read_file,--wrap=fsync,--wrap=ow_rule_set_new_for_backend)
target_link_libraries(fuzz_test PRIVATE ${libraries})

add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/libfuzzer/main.cpp
               $<FILTER:$<TARGET_OBJECTS:fuzz_test>,EXCLUDE,_test\\.cpp>)
target_link_libraries(fuzzer PRIVATE ow_test_support ${libraries})
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)

# Only Clang with AddressSanitizer can build it. The library then counts its edges.
if(CMAKE_C_COMPILER_ID STREQUAL "Clang" AND OPENWORK_SANITIZE MATCHES "address")
    set_target_properties(fuzzer PROPERTIES EXCLUDE_FROM_ALL OFF)
    foreach(part IN ITEMS ir backends rewrite runtime frontends exporters api command)
        target_compile_options(ow_${part} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)
    endforeach()
    # Tracing comparisons finds magic numbers, and is too slow for the inner loops elsewhere.
    target_compile_options(ow_frontends PRIVATE -fsanitize-coverage=trace-cmp)
endif()

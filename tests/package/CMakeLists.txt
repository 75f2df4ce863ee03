add_test(NAME Package.Symbols
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-symbols
            $<TARGET_FILE:openwork_shared> $<TARGET_FILE:openwork_static>)

# consumer/ and parent/ are projects of their own, which tools/test-install builds. This target
# tells clang-tidy how to compile the source there.
add_executable(use_backend EXCLUDE_FROM_ALL consumer/use_backend.c)
target_link_libraries(use_backend PRIVATE openwork::openwork)

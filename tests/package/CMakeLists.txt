# The rest of packaging is tested by tools/test-install.
add_test(NAME Package.Symbols
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-symbols
            $<TARGET_FILE:openwork_shared> $<TARGET_FILE:openwork_static>)

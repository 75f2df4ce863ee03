add_dependencies(limits_test openwork)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(run ${Python3_EXECUTABLE} -B)
set(scripts ${PROJECT_SOURCE_DIR}/tools/bench/limits)
if(OPENWORK_SANITIZE)
    target_compile_definitions(limits_test PRIVATE OW_SANITIZED)
    add_test(NAME Limits.Refusals
             COMMAND ${run} ${scripts}/refusals.py --openwork $<TARGET_FILE:openwork> --sanitized)
else()
    add_test(NAME Limits.Refusals
             COMMAND ${run} ${scripts}/refusals.py --openwork $<TARGET_FILE:openwork>)
    # A busy machine cannot tell tenfold from twelvefold, but does tell it from a hundredfold.
    add_test(NAME Limits.Growth
             COMMAND ${run} ${scripts}/growth.py --openwork $<TARGET_FILE:openwork> --rounds 1
                     --most 25 equal densified "one input" "other operators")
endif()

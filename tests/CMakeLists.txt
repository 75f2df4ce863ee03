# One test program for each folder that holds *_test.cpp files; support/ serves them all.

enable_language(CXX)
find_package(GTest REQUIRED)
include(GoogleTest)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_FLAGS_RELEASE -O0)

add_library(ow_test_base INTERFACE)
target_include_directories(ow_test_base INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(ow_test_base INTERFACE -Wall -Wextra -Wno-missing-field-initializers
                       $<$<BOOL:${OPENWORK_WERROR}>:-Werror>)
target_link_libraries(ow_test_base INTERFACE ow_internal GTest::gmock GTest::gtest_main)
# The tests' own code builds much faster without checks. ThreadSanitizer must see all of a program.
if(OPENWORK_SANITIZE MATCHES "address")
    target_compile_options(ow_test_base INTERFACE -fno-sanitize=all -g0)
endif()

# Only paths.cpp knows where the tree lies, so the other objects can be cached across checkouts.
file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(ow_test_support STATIC ${support})
target_link_libraries(ow_test_support PUBLIC ow_test_base)
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
    "OW_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";OW_BINARY_DIR=\"${PROJECT_BINARY_DIR}\"")

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    add_executable(${folder}_test ${sources})
    target_link_libraries(${folder}_test PRIVATE ow_test_support)
    gtest_discover_tests(${folder}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                         NO_PRETTY_VALUES PROPERTIES ENVIRONMENT G_SLICE=always-malloc)
    include(${CMAKE_CURRENT_SOURCE_DIR}/${folder}/extra.cmake OPTIONAL)
endforeach()

add_subdirectory(package)

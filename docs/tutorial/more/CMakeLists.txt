# The examples of the pages that follow the tutorial.
enable_language(C)

add_executable(more-tests my_gate.cpp my_coverage.cpp lease_scenario.cpp lease.c)
target_link_libraries(more-tests PRIVATE derail::scenarios GTest::gtest_main)
add_test(NAME more COMMAND more-tests)

add_library(report_worlds OBJECT worlds.cpp)
derail_own_code(report_worlds)
target_compile_options(report_worlds PRIVATE -O0)
target_link_libraries(report_worlds PUBLIC derail::sim)

derail_test(report SOURCES story_test.cpp LIBRARIES report_worlds)

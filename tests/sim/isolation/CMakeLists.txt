derail_test(isolation SOURCES child_test.cpp crash_test.cpp LIBRARIES derail::sim)

derail_test(isolation SOURCES child_test.cpp crash_test.cpp heap_test.cpp LIBRARIES derail::sim)

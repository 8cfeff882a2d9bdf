derail_test(sinks SOURCES sinks_test.cpp LIBRARIES derail::scenarios)

derail_test(broadcast SOURCES intake_test.cpp LIBRARIES derail::scenarios)

derail_test(broadcast SOURCES broadcast_test.cpp intake_test.cpp LIBRARIES derail::scenarios)

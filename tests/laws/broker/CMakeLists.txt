derail_test(broker-wire SOURCES subject_test.cpp LIBRARIES derail::laws)

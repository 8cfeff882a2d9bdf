derail_test(failover SOURCES failover_test.cpp LIBRARIES derail::scenarios)

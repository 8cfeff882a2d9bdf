derail_test(pubsub SOURCES pubsub_test.cpp LIBRARIES derail::scenarios)

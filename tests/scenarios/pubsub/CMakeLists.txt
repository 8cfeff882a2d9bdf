derail_test(pubsub SOURCES pubsub_test.cpp roles_test.cpp LIBRARIES derail::scenarios)

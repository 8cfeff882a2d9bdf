derail_test(feed SOURCES feed_test.cpp LIBRARIES derail::scenarios)

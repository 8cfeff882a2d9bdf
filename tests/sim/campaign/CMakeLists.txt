derail_test(campaign SOURCES campaign_test.cpp LIBRARIES derail::sim)

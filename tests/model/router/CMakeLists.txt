derail_test(router SOURCES router_test.cpp LIBRARIES derail::model)

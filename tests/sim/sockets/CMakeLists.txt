derail_test(sockets SOURCES sockets_test.cpp LIBRARIES derail::sim)

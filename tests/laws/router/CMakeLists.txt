derail_test(router-laws SOURCES router_laws_test.cpp LIBRARIES derail::laws)

derail_test(engine SOURCES engine_test.cpp LIBRARIES derail::sim)

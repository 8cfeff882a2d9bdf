derail_test(coverage SOURCES coverage_test.cpp LIBRARIES derail::model)

derail_test(pipeline SOURCES pipeline_test.cpp LIBRARIES derail::scenarios)

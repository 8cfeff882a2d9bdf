derail_test(projector SOURCES projector_test.cpp LIBRARIES derail::model)

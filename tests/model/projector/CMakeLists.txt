derail_test(projector SOURCES projector_test.cpp overlap_test.cpp LIBRARIES derail::model)

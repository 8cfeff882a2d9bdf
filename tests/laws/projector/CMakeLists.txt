derail_test(projector-laws SOURCES projector_laws_test.cpp LIBRARIES derail::laws)

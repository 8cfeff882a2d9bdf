derail_test(coverage-laws SOURCES coverage_laws_test.cpp LIBRARIES derail::laws)

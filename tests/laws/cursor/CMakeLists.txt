derail_test(cursor-laws SOURCES cursor_laws_test.cpp LIBRARIES derail::laws)

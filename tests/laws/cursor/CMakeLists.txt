derail_test(cursor-laws SOURCES cursor_laws_test.cpp needless_work_test.cpp LIBRARIES derail::laws)

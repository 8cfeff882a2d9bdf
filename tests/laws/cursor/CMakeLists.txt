derail_test(cursor-laws SOURCES acknowledgements_test.cpp cursor_laws_test.cpp needless_work_test.cpp LIBRARIES derail::laws)

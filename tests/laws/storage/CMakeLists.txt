derail_test(storage SOURCES storage_test.cpp LIBRARIES derail::laws)

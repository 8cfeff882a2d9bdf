derail_test(sqlite SOURCES database_test.cpp kill_test.cpp LIBRARIES derail::model)

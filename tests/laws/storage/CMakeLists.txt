derail_test(storage SOURCES recovery_test.cpp storage_test.cpp LIBRARIES derail::laws SQLite::SQLite3)

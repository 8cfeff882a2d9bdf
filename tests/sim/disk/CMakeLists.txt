derail_test(disk SOURCES disk_test.cpp inode_test.cpp sqlite_test.cpp LIBRARIES derail::sim SQLite::SQLite3)

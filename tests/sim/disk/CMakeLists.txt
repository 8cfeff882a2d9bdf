derail_test(disk SOURCES damage_test.cpp disk_test.cpp inode_test.cpp sqlite_test.cpp store_test.cpp
            LIBRARIES derail::sim SQLite::SQLite3)

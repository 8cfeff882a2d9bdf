derail_test(libc
  SOURCES escape_test.cpp heap_test.cpp inlined_lock_test.cpp leveldb_test.cpp lock_test.cpp
          time_test.cpp
  LIBRARIES derail::sim SQLite::SQLite3 leveldb)
set_source_files_properties(inlined_lock_test.cpp PROPERTIES COMPILE_OPTIONS -O2)

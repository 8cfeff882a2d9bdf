# derail::heap replaces `new` and SQLite's allocator, which only a whole program may choose to do.
derail_library(heap)
target_sources(derail_heap PRIVATE hooks.cpp)
target_link_libraries(derail_heap PRIVATE derail::sim SQLite::SQLite3)

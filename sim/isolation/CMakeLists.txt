target_sources(derail_sim PRIVATE
  internal/child.cpp
  internal/heap.cpp
  internal/last_words.cpp
  internal/watchdog.cpp)

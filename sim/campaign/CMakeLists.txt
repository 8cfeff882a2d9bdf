target_sources(derail_sim PRIVATE
  internal/database.cpp
  internal/folder.cpp
  internal/seeds.cpp
  internal/store.cpp
  results.cpp)

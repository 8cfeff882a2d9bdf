target_sources(derail_scenarios PRIVATE
  feed.cpp host.cpp laws.cpp parts.cpp system.cpp writers.cpp
  internal/checked_projector.cpp internal/stores.cpp internal/watched.cpp)
target_sources(derail_catalog PRIVATE scenario.cpp)

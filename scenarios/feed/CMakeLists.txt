target_sources(derail_scenarios PRIVATE
  feed.cpp
  host.cpp
  parts.cpp
  system.cpp
  internal/checked_projector.cpp
  internal/laws.cpp
  internal/retries.cpp
  internal/stores.cpp
  internal/watched.cpp
  internal/writers.cpp)
target_sources(derail_catalog PRIVATE scenario.cpp)

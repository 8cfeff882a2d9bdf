target_sources(derail_scenarios PRIVATE
  coverage_stores.cpp
  ledger.cpp
  sink.cpp
  sinks.cpp
  tracker.cpp
  worker.cpp)
target_sources(derail_catalog PRIVATE scenario.cpp)

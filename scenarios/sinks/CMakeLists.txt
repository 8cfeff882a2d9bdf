target_sources(derail_scenarios PRIVATE
  deployment.cpp
  sink.cpp
  sinks.cpp
  worker.cpp
  internal/coverage_service.cpp
  internal/ledger.cpp
  internal/sink_stores.cpp
  internal/tracker.cpp)
target_sources(derail_catalog PRIVATE scenario.cpp)

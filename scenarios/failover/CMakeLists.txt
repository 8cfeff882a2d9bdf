target_sources(derail_scenarios PRIVATE
  deployment.cpp
  failover.cpp
  feeder.cpp
  host.cpp
  observer.cpp
  protocol.cpp
  store.cpp
  internal/checked_router.cpp
  internal/ledger.cpp
  internal/memory_store.cpp
  internal/sqlite_store.cpp)
target_sources(derail_catalog PRIVATE scenario.cpp)

target_sources(derail_scenarios PRIVATE
  checked_router.cpp
  failover.cpp
  feeder.cpp
  host.cpp
  ledger.cpp
  observer.cpp
  protocol.cpp
  sqlite_store.cpp
  store.cpp)
target_sources(derail_catalog PRIVATE scenario.cpp)

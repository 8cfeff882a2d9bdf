target_sources(derail_scenarios PRIVATE
  clients.cpp
  pubsub.cpp
  service.cpp
  internal/checked_broker.cpp
  internal/ledger.cpp
  internal/protocol.cpp
  internal/segments.cpp
  internal/server.cpp
  internal/stored_files.cpp)
target_sources(derail_catalog PRIVATE scenario.cpp)

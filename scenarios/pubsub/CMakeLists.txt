target_sources(derail_scenarios PRIVATE
  checked_broker.cpp clients.cpp ledger.cpp pubsub.cpp server.cpp service.cpp stored_files.cpp)
target_sources(derail_catalog PRIVATE scenario.cpp)

target_sources(derail_scenarios PRIVATE broadcast.cpp shipped_gates.cpp station.cpp)
target_sources(derail_catalog PRIVATE scenario.cpp)

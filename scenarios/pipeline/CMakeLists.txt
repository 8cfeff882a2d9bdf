target_sources(derail_scenarios PRIVATE
  joints.cpp
  pipeline.cpp
  internal/final_state.cpp
  internal/hops.cpp
  internal/warehouse.cpp)
target_sources(derail_catalog PRIVATE scenario.cpp)

target_sources(derail_scenarios PRIVATE joints.cpp pipeline.cpp warehouse.cpp)
target_sources(derail_catalog PRIVATE scenario.cpp)

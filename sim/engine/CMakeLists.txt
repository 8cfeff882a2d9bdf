target_sources(derail_sim PRIVATE time.cpp)

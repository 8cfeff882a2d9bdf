target_sources(derail_sim PRIVATE checks.cpp)

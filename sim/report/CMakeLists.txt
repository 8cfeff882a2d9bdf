target_sources(derail_sim PRIVATE trace_log.cpp)

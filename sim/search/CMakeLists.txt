target_sources(derail_sim PRIVATE strategy.cpp)

target_sources(derail_model PRIVATE reference.cpp text.cpp)

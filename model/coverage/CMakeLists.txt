target_sources(derail_model PRIVATE reference.cpp store.cpp)

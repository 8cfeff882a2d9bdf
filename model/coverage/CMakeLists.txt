target_sources(derail_model PRIVATE memory.cpp reference.cpp sqlite.cpp store.cpp)

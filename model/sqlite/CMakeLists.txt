target_sources(derail_model PRIVATE database.cpp)

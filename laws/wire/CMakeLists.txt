target_sources(derail_laws PRIVATE fields.cpp)

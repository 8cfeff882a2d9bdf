target_sources(derail_laws PRIVATE commands.cpp)

target_sources(derail_laws PRIVATE component.cpp switchboard.cpp)

target_sources(derail_laws PRIVATE subject.cpp)
